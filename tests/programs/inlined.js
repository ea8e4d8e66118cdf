// The test puts blank lines before this, so that its code lies where inlining.js has none.
exports.scramble = function scramble(n) {
    n = Math.imul(n, 1664525) % 1000003;
    n = Math.imul(n, 22695477) % 998244353;
    return (n % 7919) + (n % 104729);
};
