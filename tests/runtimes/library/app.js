// Spends its time in the standard library.
const assert = require('assert');
const util = require('util');
for (let i = 0; i < 100; i++) {
  util.inspect(process.config, { depth: 9 });
  assert.deepStrictEqual(structuredClone(process.config), process.config);
  util.inspect(require('fs'), { showHidden: true, depth: 1 });
}
