// The controls that choose the grid's filter, and the values that each can take.

import { INDEX, LOOKS } from './data.js';
import { button, byId, el, redraw } from './dom.js';
import { FACETS, FILTER_NAMES, FORK_ROWS, NO_FILTER, ROWS, isSet, tally } from './filters.js';
import { number, spaced } from './format.js';
import { TASK_IDS } from './search.js';

/** @import {Address} from './address.js' */
/** @import {Facet, Filter, Matches} from './filters.js' */

/**
 * @typedef {object} Choice
 * @property {keyof Filter} name
 * @property {string} any The caption for no value.
 * @property {Map<string, string>} captions By value.
 * @property {boolean} isOffered Otherwise it shows only a value that a link has set.
 */

const HAS_TASKS = ROWS.some((row) => row.task.id);
const HAS_SEVERAL = INDEX.stores.length > 1;

/**
 * @param {Facet} name
 * @param {(value: string) => string} caption
 * @returns {Choice}
 */
function facet(name, caption = String) {
  const values = [...tally(INDEX.stores.flatMap((store) => store.runs.flatMap(FACETS[name]))).keys()];
  return { name, any: `Any ${name}`, captions: new Map(values.map((value) => [value, caption(value)])), isOffered: values.length > 0 };
}

/** @type {Map<string, string>} */
const VIEWS = new Map();
if (HAS_TASKS) VIEWS.set('flaky', 'Trials disagree');
if (HAS_TASKS && HAS_SEVERAL) VIEWS.set('differing', 'Stores disagree');
if (FORK_ROWS.length) VIEWS.set('forks', 'Forks');

/** @type {Choice[]} */
const CHOICES = [
  facet('label', (label) => LOOKS[/** @type {keyof typeof LOOKS} */ (label)].words),
  facet('finding', spaced),
  facet('rule'),
  facet('track'),
  { name: 'store', any: 'Any store', captions: new Map(INDEX.stores.map(({ name }, at) => [String(at), name])), isOffered: HAS_SEVERAL },
  { name: 'task', any: 'Any task', captions: new Map([...TASK_IDS].map((id) => [id, id])), isOffered: false },
  { name: 'tasks', any: 'All tasks', captions: VIEWS, isOffered: VIEWS.size > 0 },
];

/**
 * The filter that an address asks for, without the values that this report lacks, and a sentence on each of those.
 * @param {Address} address
 */
export function filterAt(address) {
  const filter = { ...NO_FILTER, text: address.text ?? '' };
  const lacking = [];
  for (const { name, captions } of CHOICES.filter((choice) => address[choice.name])) {
    if (captions.has(address[name])) filter[name] = address[name];
    else lacking.push(`There is no ${name === 'tasks' ? 'view' : name} “${address[name]}” in this report, so that part of the link is ignored.`);
  }
  return { filter, lacking };
}

/** @param {(filter: Partial<Filter>) => void} change */
export function drawControls(change) {
  const clear = () => {
    change({});
    control('text').focus();
  };
  const placeholder = `${HAS_TASKS ? 'Task' : 'Server, actor'}, tool, record or run id`;
  redraw('filters',
    el('input', { id: 'filter-text', type: 'search', placeholder, 'aria-label': 'search', autocomplete: 'off' }),
    CHOICES.map(({ name }) => el('select', { id: `filter-${name}`, 'aria-label': name })),
    button({ id: 'clear', class: 'link' }, clear, 'Clear'),
  ).addEventListener('input', () => change(Object.fromEntries(FILTER_NAMES.map((name) => [name, control(name).value]))));
}

/** @param {keyof Filter} name */
export function control(name) {
  return /** @type {HTMLInputElement} */ (byId(`filter-${name}`));
}

/**
 * @param {Filter} filter
 * @param {Matches['counts']} counts
 */
export function showFilter(filter, counts) {
  for (const { name, any, captions, isOffered } of CHOICES) {
    const values = isOffered ? [...captions.keys()] : [filter[name]].filter(Boolean);
    const count = (/** @type {string} */ value) => counts[name] && ` (${number(counts[name].get(value) ?? 0)})`;
    redraw(`filter-${name}`, el('option', { value: '' }, any), values.map((value) => el('option', { value }, captions.get(value), count(value))));
    // To hide the control that has the focus would lose it.
    control(name).hidden = !values.length && control(name) !== document.activeElement;
  }
  for (const name of FILTER_NAMES) {
    if (control(name).value !== filter[name]) control(name).value = filter[name];
    control(name).classList.toggle('set', Boolean(filter[name]));
  }
  byId('clear').hidden = !isSet(filter);
}
