// Sorts, counts and formats words on two threads. Usage: words ROUNDS
use std::collections::{BTreeMap, BinaryHeap, HashMap};

fn round(mut state: u64) -> usize {
    let mut words: Vec<String> = (0..20_000)
        .map(|_| {
            state = state.wrapping_mul(6364136223846793005).wrapping_add(1);
            format!("word-{:x}-{:.2}", state >> 53, (state >> 61) as f64 / 3.0)
        })
        .collect();
    let mut counts: HashMap<String, usize> = HashMap::new();
    for word in &words {
        *counts.entry(word.to_uppercase()).or_default() += 1;
    }
    let ordered: BTreeMap<_, _> = counts.into_iter().collect();
    let heap: BinaryHeap<_> = ordered.iter().map(|(word, count)| (count, word)).collect();
    words.sort();
    words.dedup();
    heap.into_sorted_vec().len() + words.join(" ").split('-').filter(|s| s.len() > 3).count()
}

fn main() {
    let rounds: u64 = std::env::args().nth(1).unwrap().parse().unwrap();
    let threads: Vec<_> = (0..2)
        .map(|seed| std::thread::spawn(move || (0..rounds).map(|n| round(seed + 2 * n)).sum()))
        .collect();
    let total: usize = threads.into_iter().map(|t| -> usize { t.join().unwrap() }).sum();
    println!("{}", total);
}
