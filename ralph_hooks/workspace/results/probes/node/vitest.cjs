// Records vitest's results, by adding a reporter to those that the project has chosen.
// Vitest has no setting for that, so a line is added to its `createReporters` as it loads.
'use strict';
const Module = require('module');
const { pathToFileURL } = require('url');
const { openReport, namer } = require('./report.cjs');

const ADD_REPORTER = `
;{
  const createChosen = createReporters;
  createReporters = async (...args) => [...(await createChosen(...args)), globalThis[Symbol.for('ralph.reporter')]];
}`;

function attach() {
  if (!Module.registerHooks && !Module.register) return;
  const add = openReport('vitest');
  globalThis[Symbol.for('ralph.reporter')] = {
    onTestModuleEnd: (module) => addFile(add, module.task),
    onTestRunEnd: (modules) => modules.forEach((module) => addFile(add, module.task)),
    onFinished: (files = []) => files.forEach((file) => addFile(add, file)), // before vitest 3
  };
  if (Module.registerHooks) {
    Module.registerHooks({ load: (url, context, next) => withReporter(url, next(url, context)) });
  } else {
    Module.register(pathToFileURL(__filename)); // which calls `load` below
  }
}

async function load(url, context, next) {
  return withReporter(url, await next(url, context));
}

function withReporter(url, loaded) {
  if (!url.includes('/vitest/dist/') || !loaded.source) return loaded;
  const source = Buffer.from(loaded.source).toString();
  if (!/^(async )?function createReporters\(/m.test(source)) return loaded;
  return { ...loaded, source: source + ADD_REPORTER };
}

function addFile(add, file) {
  const name = namer();
  const visit = (task, titles) => {
    const errors = (task.result && task.result.errors) || [];
    const message = errors.map((error) => [error.stack || error.message, error.diff || ''].join('\n')).join('\n');
    if (!task.tasks) {
      add(outcomeOf(task), file.filepath, name(titles), message);
      return;
    }
    if (errors.length) add('load_error', file.filepath, '', message);
    for (const child of task.tasks) visit(child, [...titles, child.name]);
  };
  visit(file, []);
}

function outcomeOf(test) {
  const state = test.result && test.result.state;
  if (state === 'pass') return test.fails ? 'skipped' : 'passed';
  return { fail: 'failed', run: 'started' }[state] || 'skipped';
}

module.exports = { attach, load };
