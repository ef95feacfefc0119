// Numbers, times and names, as the page writes them. Every time is in UTC.

/** @import {Usage} from './types.js' */

/** @param {number | null | undefined} rate */
export function percent(rate) {
  return rate == null ? '–' : `${(rate * 100).toFixed(1)}%`;
}

/**
 * A rate that undecided runs leave between two values.
 * @param {number | null | undefined} low
 * @param {number | null | undefined} high
 */
export function range(low, high) {
  return low === high ? percent(low) : `${percent(low)} to ${percent(high)}`;
}

/** @param {number} share A difference of two rates. */
export function points(share) {
  return `${share < 0 ? '−' : '+'}${Math.abs(share * 100).toFixed(1)}`;
}

const NUMBERS = new Intl.NumberFormat('en');

/** @param {number} count */
export function number(count) {
  return NUMBERS.format(count);
}

/**
 * @param {number} count
 * @param {string} noun
 */
export function counted(count, noun) {
  return `${number(count)} ${noun}${count === 1 ? '' : 's'}`;
}

/** @param {string} name */
export function spaced(name) {
  return name.replaceAll('_', ' ');
}

/**
 * Never rounded, as in "1 h 30.08 s".
 * @param {number} ms
 */
export function span(ms) {
  if (ms < 1000) return `${ms}\u00a0ms`;
  /** @type {[number, string][]} */
  const parts = [[Math.floor(ms / 864e5), 'd'], [Math.floor(ms / 36e5) % 24, 'h'], [Math.floor(ms / 6e4) % 60, 'min'], [(ms % 6e4) / 1e3, 's']];
  return parts.filter(([count]) => count).map(([count, unit]) => `${count}\u00a0${unit}`).join(' ');
}

/** @param {string | number} instant */
export function day(instant) {
  return new Date(instant).toISOString().split('T')[0];
}

/**
 * The time of day, to the millisecond.
 * @param {string | number} instant
 */
export function clock(instant) {
  return new Date(instant).toISOString().slice(-13, -1);
}

/**
 * The day and the time, to the second unless that is 0.
 * @param {string | number} instant
 */
export function moment(instant) {
  return `${day(instant)} ${clock(instant).slice(0, 8).replace(/:00$/, '')} UTC`;
}

/** @param {number} cost */
export function dollars(cost) {
  return cost > 0 && cost < 0.00005 ? '<$0.0001' : `$${cost.toFixed(cost < 1 ? 4 : 2)}`;
}

/** @param {Usage | null} usage */
export function spending(usage) {
  const parts = [
    usage?.input_tokens != null && `${number(usage.input_tokens)} tokens in`,
    usage?.output_tokens != null && `${number(usage.output_tokens)} out`,
    usage?.cost_usd != null && dollars(usage.cost_usd),
  ];
  return parts.filter(Boolean).join(', ');
}
