// Work that is small enough to single-step. Its last round is repeated to make a long trace.
#include <algorithm>
#include <map>
#include <random>
#include <regex>
#include <sstream>
#include <string>
#include <unistd.h>
#include <vector>

__attribute__((noinline)) static size_t work()
{
    std::mt19937 random(1);
    std::vector<std::string> words;
    std::map<std::string, int> counts;
    for (int i = 0; i < 400; i++) {
        std::ostringstream word;
        word << "word-" << random() % 300;
        words.push_back(word.str());
        counts[words.back()]++;
    }
    std::sort(words.begin(), words.end());
    const std::regex pattern("[a-z]+-1[0-9]*");
    size_t matches = 0;
    for (const auto &[word, count] : counts)
        matches += std::regex_match(word, pattern) ? static_cast<size_t>(count) : 0;
    return matches;
}

int main()
{
    // These bring the allocator to a steady state, and bind the library's functions.
    size_t total = work() + work() + static_cast<size_t>(getppid());
    __asm__ volatile("int3");
    for (volatile int round = 0; round < 2; round = round + 1)
        total += static_cast<size_t>(getppid() > 0) + (round < 1 ? work() : 0);
    return total == 0;
}
