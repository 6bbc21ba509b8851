// Writes one run's records, in the format that records.py describes.
'use strict';
const { openSync, writeSync } = require('fs');
const path = require('path');

// Returns a function that adds a record.
function openReport(runner) {
  let descriptor;
  try {
    descriptor = openSync(path.join(process.env.RALPH_PROBE_FOLDER, `${process.pid}-${Math.random()}.jsonl`), 'a');
  } catch (error) {
    return () => {}; // the check is in a sandbox, or has outlived its run
  }
  hideVariables();
  const add = (event, file = '', name = '', message = '') => {
    writeSync(descriptor, JSON.stringify({ runner, event, file, name, message: withoutNoise(message) }) + '\n');
  };
  add('runner');
  return add;
}

// Gives the tests the user's own environment, so that a runner which a test starts records nothing.
function hideVariables() {
  const added = JSON.parse(process.env.RALPH_PROBE_ADDED || '{}');
  delete process.env.RALPH_PROBE_FOLDER;
  delete process.env.RALPH_PROBE_ADDED;
  for (const [name, addition] of Object.entries(added)) {
    const value = process.env[name] || '';
    if (!value.includes(addition)) continue;
    const rest = value.replace(addition + path.delimiter, '').replace(addition, '').trim();
    if (rest) process.env[name] = rest;
    else delete process.env[name];
  }
}

// Drops the lines of a stack trace that are not in the project's own code.
function withoutNoise(message) {
  const isNoise = (line) => /^\s+at .*(node_modules|node:|<anonymous>\))/.test(line);
  return String(message).split('\n').filter((line) => !isNoise(line)).join('\n');
}

// Returns a function that names a file's tests. Two may have one title, and then the second is "title #2".
function namer() {
  const counts = new Map();
  return (titles) => {
    const name = titles.join(' > ');
    const count = (counts.get(name) || 0) + 1;
    counts.set(name, count);
    return count === 1 ? name : `${name} #${count}`;
  };
}

module.exports = { openReport, namer };
