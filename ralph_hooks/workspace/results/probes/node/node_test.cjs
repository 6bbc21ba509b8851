// Records the results of `node --test`, by listening to the stream that feeds its reporters.
// Only the main process is touched. The tests themselves run in its children.
'use strict';
const path = require('path');
const { Readable } = require('stream');
const { openReport, namer } = require('./report.cjs');

function attach() {
  const recorder = new Recorder(openReport('node --test'));
  const handlers = {
    'test:dequeue': (test) => recorder.begin(test),
    'test:start': (test) => recorder.announce(test),
    'test:pass': (test) => recorder.finish(test, 'passed'),
    'test:fail': (test) => recorder.finish(test, 'failed'),
    'test:stderr': (output) => recorder.keepOutput(output),
  };
  const emit = Readable.prototype.emit;
  Readable.prototype.emit = function (type, data) {
    if (Object.hasOwn(handlers, type) && this.constructor.name === 'TestsStream') handlers[type](data);
    return emit.apply(this, arguments);
  };
  process.on('exit', () => recorder.addUnfinished());
}

class Recorder {
  constructor(add) {
    this.add = add;
    this.announced = []; // the titles down to the test being reported; results come in the order of the source
    this.begun = []; // the same for the test that began last
    this.running = new Map();
    this.namers = new Map();
    this.stderr = new Map();
  }

  begin(test) {
    if (isWholeFile(test)) return;
    this.begun = [...this.begun.slice(0, test.nesting), test.name];
    if (test.type !== 'suite') this.running.set(placeOf(test), { file: fileOf(test), titles: this.begun });
  }

  announce(test) {
    this.announced = [...this.announced.slice(0, test.nesting), test.name];
  }

  keepOutput(output) {
    const file = fileOf(output);
    this.stderr.set(file, ((this.stderr.get(file) || '') + output.message).slice(-4000));
  }

  finish(test, outcome) {
    this.running.delete(placeOf(test));
    const file = fileOf(test);
    const error = test.details && test.details.error;
    if (isWholeFile(test)) {
      // Node counts a file that reports nothing as one test, which passes if the file exits with 0.
      if (error) this.add('load_error', file, '', this.stderr.get(file) || describe(error));
    } else if (test.details && test.details.type === 'suite') {
      if (error && error.failureType !== 'subtestsFailed') this.add('load_error', file, '', describe(error));
    } else {
      const isSkipped = [test.skip, test.todo, test.expectFailure].some((mark) => mark !== undefined && mark !== false);
      const titles = [...this.announced.slice(0, test.nesting), test.name];
      this.add(isSkipped ? 'skipped' : outcome, file, this.name(file, titles), error ? describe(error) : '');
    }
  }

  addUnfinished() {
    for (const { file, titles } of this.running.values()) this.add('started', file, this.name(file, titles));
  }

  name(file, titles) {
    if (!this.namers.has(file)) this.namers.set(file, namer());
    return this.namers.get(file)(titles);
  }
}

function fileOf(event) {
  if (!event.file) return '';
  return event.file.startsWith('file:') ? require('url').fileURLToPath(event.file) : path.resolve(event.file);
}

function isWholeFile(test) {
  return test.nesting === 0 && path.resolve(test.name) === fileOf(test);
}

function placeOf(test) {
  return [test.file, test.line, test.column, test.nesting, test.name].join(':');
}

function describe(error) {
  const cause = error.cause || error;
  return cause.stack || cause.message || String(cause);
}

module.exports = { attach };
