// The absolute paths of the test files that are to run, or undefined if all are.
const { readFileSync } = require("node:fs");
const { resolve } = require("node:path");

const { JUDGECTL_TEST_FOLDER: folder, JUDGECTL_TEST_SELECTION: selection } = process.env;

if (selection) {
  const tests = JSON.parse(readFileSync(`${selection}/node.json`, "utf8"));
  exports.files = [...new Set(tests.map(([file]) => resolve(folder, file)))];
}
