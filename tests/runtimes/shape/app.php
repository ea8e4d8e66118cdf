<?php
// outer calls middle, which calls leaf. Nearly all the time is spent in the line marked hot.
function leaf(int $count): int {
    $total = 0;
    for ($i = 0; $i < $count; $i++) $total = ($total * 31 + $i) % 1000003; // hot
    return $total;
}

function middle(int $count): int {
    return leaf($count) + 1; // calls leaf
}

function outer(): void {
    for ($i = 0; $i < 10000; $i++) middle(10000 + $i); // calls middle
}

outer();
