// Reads the numbers of base64.h.
const DIGITS = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
const digitValues = new Uint8Array(128);
[...DIGITS].forEach((digit, value) => (digitValues[digit.charCodeAt(0)] = value));

// Returns a function that gives the next number.
export function numberReader(text) {
  let at = 0;
  return () => {
    for (let number = 0, weight = 1; ; weight *= 32) {
      const digit = digitValues[text.charCodeAt(at++)];
      number += (digit & 31) * weight;
      if (!(digit & 32)) return number;
    }
  };
}
