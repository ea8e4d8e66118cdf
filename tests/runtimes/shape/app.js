// outer calls middle, which calls leaf. Nearly all the time is spent in the line marked hot.
// Inlining would rightly merge them.
require('v8').setFlagsFromString('--no-turbo-inlining --no-maglev-inlining');

function leaf(count) {
  let total = 0;
  for (let i = 0; i < count; i++) total = (total * 31 + i) % 1000003; // hot
  return total;
}

function middle(count) {
  const total = leaf(count); // calls leaf
  return total + 1;
}

function outer() {
  let total = 0;
  for (let i = 0; i < 10000; i++) {
    total += middle(20000); // calls middle
  }
  return total;
}

console.log(outer());
