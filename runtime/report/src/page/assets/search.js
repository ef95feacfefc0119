// What a search finds, among the runs and among one run's steps.

import { INDEX, taskName, taskSummary, unpackTerms } from './data.js';

/** @import {Run, Step, Task} from './types.js' */

export const TASK_IDS = new Set(INDEX.tasks.flatMap((task) => task.id ?? []));
const TASK_WORDS = new Set([...TASK_IDS].map((id) => id.toLowerCase()));

/**
 * For each run, its records, a tab, and its other words. They are unpacked after the page has been drawn.
 * @type {string[]}
 */
let terms = [];
/** @type {Set<string>} */
let recordIds = new Set();

export async function loadTerms() {
  terms = await unpackTerms();
  recordIds = new Set(terms.flatMap((line) => line.split('\t', 1)[0].split(' ')));
}

/**
 * A pattern for the id where it is not part of a longer one, as PR-1 is of PR-10, PR-1-b and OLD-PR-1.
 * A bare number is found in an id all the same. Use it without regard to case.
 * @param {string} id
 */
export function wholeId(id) {
  const longer = /^\d/.test(id) ? '[a-z\\d]' : '[a-z\\d][-_]?';
  // An escape of JSON or of a URL ends in a letter or a digit too.
  const start = /^\w/.test(id) ? `(?:(?<!${longer})|(?<=\\\\[nrt]|%[\\da-f]{2}))` : '';
  return `${start}${id.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&')}(?![-_]?[a-z\\d]|\\.\\d)`;
}

/**
 * Each word of a search, with a test of whether a text in lower case holds it. A record's id must
 * stand whole. So must a word that ends in a digit, which may be the id of a record that no run met.
 * @param {string} searched
 */
function wordsOf(searched) {
  return searched.toLowerCase().split(/\s+/).filter(Boolean).map((word) => {
    const whole = recordIds.has(word) || /\d$/.test(word) ? new RegExp(wholeId(word)) : null;
    return { word, isIn: (/** @type {string} */ text) => text.includes(word) && (whole?.test(text) ?? true) };
  });
}

/**
 * @param {string} searched
 * @returns {(task: Task) => (run: Run) => boolean}
 */
export function runFinder(searched) {
  const words = wordsOf(searched);
  if (!words.length) return () => () => true;
  return (task) => {
    const name = taskName(task).toLowerCase();
    const text = `${name} ${task.actor} ${taskSummary(task)}`.toLowerCase();
    // A long name is seldom typed to its end.
    const isPartOfName = (/** @type {string} */ word) => name.includes(word) && !TASK_WORDS.has(word) && !recordIds.has(word);
    const left = words.filter(({ word, isIn }) => !isIn(text) && !isPartOfName(word));
    return (run) => left.every(({ word, isIn }) => run.id.startsWith(word) || isIn(terms[run.terms] ?? ''));
  };
}

/**
 * @param {Step[]} steps
 * @param {string} searched
 */
export function findSteps(steps, searched) {
  const words = wordsOf(searched);
  if (!words.length) return steps;
  return steps.filter((step) => {
    const ids = [...(step.records ?? []).map(({ id }) => id), ...(step.inner ?? []).flatMap(({ records }) => records)];
    const said = [...(step.said ?? []), ...(step.model?.asked ?? [])].map(({ text }) => text);
    const text = [step.title, step.subject, step.arguments, step.reply, step.words, ...ids, ...said, ...(step.fields ?? []).flat()].join(' ').toLowerCase();
    return words.every(({ isIn }) => isIn(text));
  });
}
