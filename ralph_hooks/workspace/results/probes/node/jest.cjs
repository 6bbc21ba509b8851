// Records jest's results, by listening to the events that `jest-runner` sends to jest.
'use strict';
const Module = require('module');
const { openReport, namer } = require('./report.cjs');

const OUTCOMES = { passed: 'passed', failed: 'failed' };

function attach() {
  const load = Module._load;
  let add;
  Module._load = function (request) {
    const loaded = load.apply(this, arguments);
    if (request === '@jest/core') {
      add = add || openReport('jest');
    } else if (add && /jest-runner[\\/]build[\\/]index\.js$/.test(request) && loaded.default) {
      Module._load = load;
      listenTo(loaded.default, add);
    }
    return loaded;
  };
}

function listenTo(Runner, add) {
  const runTests = Runner.prototype.runTests;
  Runner.prototype.runTests = function () {
    if (this.supportsEventEmitters) {
      // These two matter only if jest dies. A file's results replace what they record.
      this.on('test-case-start', ([file, test]) => add('started', file, titles(test).join(' > ')));
      this.on('test-case-result', ([file, test]) => addTest(add, file, titles(test).join(' > '), test));
      this.on('test-file-success', ([test, result]) => addFile(add, test.path, result));
      this.on('test-file-failure', ([test, error]) => add('load_error', test.path, '', error.message || error.stack));
    }
    return runTests.apply(this, arguments);
  };
}

function addFile(add, file, result) {
  const name = namer();
  for (const test of result.testResults) addTest(add, file, name(titles(test)), test);
  if (result.testExecError) add('load_error', file, '', result.failureMessage || result.testExecError.message);
}

function addTest(add, file, name, test) {
  let outcome = OUTCOMES[test.status] || 'skipped';
  if (test.failing && outcome === 'passed') outcome = 'skipped'; // an expected failure
  add(outcome, file, name, (test.failureMessages || []).join('\n'));
}

function titles(test) {
  return [...test.ancestorTitles, test.title];
}

module.exports = { attach };
