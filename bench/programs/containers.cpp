// A threaded, template-heavy workload. Usage: containers CPU_SECONDS
#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <ctime>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <numeric>
#include <queue>
#include <random>
#include <regex>
#include <set>
#include <sstream>
#include <string>
#include <thread>
#include <unordered_map>
#include <vector>

using Random = std::mt19937;

template <typename Value> Value make_value(Random &random)
{
    if constexpr (std::is_same_v<Value, std::string>)
        return "key-" + std::to_string(random() % 5000) + "-of-a-long-name";
    else
        return static_cast<Value>(random() % 5000);
}

template <typename Value> std::vector<Value> make_values(Random &random, size_t count)
{
    std::vector<Value> values;
    std::generate_n(std::back_inserter(values), count, [&] { return make_value<Value>(random); });
    return values;
}

template <typename Value> size_t sort_values(Random &random)
{
    auto values = make_values<Value>(random, 4000);
    auto copy = values;
    std::sort(values.begin(), values.end());
    std::stable_sort(copy.begin(), copy.end(), std::greater<>());
    return static_cast<size_t>(std::unique(values.begin(), values.end()) - values.begin());
}

template <typename Map> size_t count_values(Random &random)
{
    Map counts;
    for (const auto &value : make_values<typename Map::key_type>(random, 4000))
        counts[value]++;
    for (const auto &value : make_values<typename Map::key_type>(random, 1000))
        counts.erase(value);
    return counts.size();
}

template <typename Value> size_t drain_queue(Random &random)
{
    std::priority_queue<Value, std::deque<Value>> queue;
    for (const auto &value : make_values<Value>(random, 3000))
        queue.push(value);
    std::set<Value> seen;
    for (; !queue.empty(); queue.pop())
        seen.insert(queue.top());
    return seen.size();
}

size_t match_text(Random &random)
{
    static const std::regex pattern("([a-z]+)-([0-9]+)-");
    std::ostringstream text;
    for (const auto &value : make_values<std::string>(random, 200))
        text << value << ' ' << make_value<double>(random) << '\n';
    std::string all = text.str();
    return static_cast<size_t>(
        std::distance(std::sregex_iterator(all.begin(), all.end(), pattern), {}));
}

int main(int argc, char **argv)
{
    const double seconds = argc > 1 ? std::atof(argv[1]) : 1;
    const std::vector<std::function<size_t(Random &)>> jobs = {
        sort_values<int>,
        sort_values<double>,
        sort_values<std::string>,
        count_values<std::map<int, int>>,
        count_values<std::map<std::string, long>>,
        count_values<std::unordered_map<long, int>>,
        count_values<std::unordered_map<std::string, int>>,
        drain_queue<float>,
        drain_queue<std::string>,
        match_text,
    };
    std::atomic<size_t> total{0};
    std::vector<std::thread> threads;
    for (unsigned seed = 0; seed < 4; seed++)
        threads.emplace_back([&, seed] {
            Random random(seed);
            while (static_cast<double>(std::clock()) < seconds * CLOCKS_PER_SEC)
                total += jobs[random() % jobs.size()](random);
        });
    for (auto &thread : threads)
        thread.join();
    return total == 0;
}
