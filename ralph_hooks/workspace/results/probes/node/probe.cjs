// Runs at the start of every Node process of a check, through NODE_OPTIONS, and adds a recorder to its test runner.
// None adds a reporter flag: that would replace the reporters which the project has chosen.
'use strict';

if (process.env.RALPH_PROBE_FOLDER && require('worker_threads').isMainThread) {
  if (process.execArgv.includes('--test')) {
    require('./node_test.cjs').attach();
  } else if (/(^|[\\/])vitest(\.mjs)?$/.test(process.argv[1] || '')) {
    require('./vitest.cjs').attach();
  } else {
    require('./jest.cjs').attach(); // many programs start jest, so it is known by its modules
  }
}
