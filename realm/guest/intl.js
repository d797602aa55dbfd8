// The parts of `Intl` and `toLocale*` that Mods use. An option that cannot be honoured throws.

const ANY = true;
const WIDTHS = ['long', 'short', 'narrow'];
const NUMERIC = ['numeric', '2-digit'];
/** @type {Record<string, true>} */
const DIGITS = {
  minimumIntegerDigits: ANY,
  minimumFractionDigits: ANY,
  maximumFractionDigits: ANY,
  minimumSignificantDigits: ANY,
  maximumSignificantDigits: ANY,
};

/** @type {Record<string, Record<string, true | unknown[]>>} The options of each class, and their values. */
const SUPPORTED = {
  NumberFormat: {
    ...DIGITS,
    style: ['decimal', 'percent', 'currency'],
    currency: ANY,
    currencyDisplay: ['symbol'],
    notation: ['standard', 'compact'],
    compactDisplay: ['short', 'long'],
    signDisplay: ['auto', 'always', 'never', 'exceptZero', 'negative'],
    useGrouping: [true, false, 'auto'],
  },
  DateTimeFormat: {
    timeZone: ANY,
    dateStyle: ['full', 'long', 'medium', 'short'],
    timeStyle: ['full', 'long', 'medium', 'short'],
    weekday: WIDTHS,
    year: NUMERIC,
    month: [...NUMERIC, 'long', 'short'],
    day: NUMERIC,
    hour: NUMERIC,
    minute: NUMERIC,
    second: NUMERIC,
    fractionalSecondDigits: [1, 2, 3],
    hour12: [true, false],
    hourCycle: ['h12', 'h23'],
    timeZoneName: ['short', 'long', 'shortOffset', 'longOffset', 'shortGeneric', 'longGeneric'],
  },
  RelativeTimeFormat: { numeric: ['always', 'auto'], style: WIDTHS },
  PluralRules: { ...DIGITS, type: ['cardinal', 'ordinal'] },
  ListFormat: { type: ['conjunction', 'disjunction', 'unit'], style: WIDTHS },
  Collator: { numeric: [true, false], sensitivity: ['base', 'accent', 'case', 'variant'], usage: ['sort'] },
  Segmenter: { granularity: ['grapheme', 'word', 'sentence'] },
};

/** @type {(what: string) => never} */
function unsupported(what) {
  throw new RangeError(`modrail's Intl does not support ${what}`);
}

/** @type {Fn} The digits that the standard shows when the options leave them open. */
function withDigits(options, least, most) {
  const { minimumFractionDigits: min, maximumFractionDigits: max } = options;
  if (min > max) throw new RangeError('minimumFractionDigits is more than maximumFractionDigits');
  const significant = options.minimumSignificantDigits && { maximumSignificantDigits: options.maximumSignificantDigits ?? 21 };
  const maximumFractionDigits = max ?? Math.max(min ?? 0, most);
  return { ...options, ...significant, minimumFractionDigits: min ?? Math.min(least, maximumFractionDigits), maximumFractionDigits };
}

/** @type {Fn} */
function numberPlan(options) {
  const { style = 'decimal', notation, useGrouping, signDisplay } = options;
  const hasDigits = Object.keys(DIGITS).some((name) => name in options);
  if (style === 'percent' && (notation === 'compact' || useGrouping === false)) unsupported('that notation or grouping with percent');
  if (style !== 'currency') return notation === 'compact' && !hasDigits ? options : withDigits(options, 0, style === 'percent' || notation === 'compact' ? 0 : 3);
  if (options.currency === undefined) throw new TypeError('the currency style needs a currency');
  if (signDisplay) unsupported('signDisplay with a currency');
  if (notation === 'compact') return hasDigits ? withDigits(options, 0, 0) : options;
  return hasDigits || useGrouping === false ? withDigits(options, 2, 2) : options;
}

/** @type {Fn} icu4x takes a set of fields and one length, and not a width for each field. */
function datePlan(options, defaults) {
  const { dateStyle, timeStyle, hour12, timeZone } = options;
  const hourCycle = hour12 === undefined ? options.hourCycle : hour12 ? 'h12' : 'h23';
  if (dateStyle || timeStyle) {
    const fields = dateStyle && (dateStyle === 'full' ? 'YMDE' : 'YMD');
    const precision = timeStyle && (timeStyle === 'short' ? 'minute' : 'second');
    const timeZoneName = timeStyle === 'full' ? 'long' : timeStyle === 'long' ? 'short' : undefined;
    return { timeZone, hourCycle, fields, precision, timeZoneName, length: dateStyle === 'full' ? 'long' : dateStyle };
  }
  const all = { ...options };
  const hasDate = ['weekday', 'year', 'month', 'day'].some((name) => name in options);
  const hasTime = ['hour', 'minute', 'second'].some((name) => name in options);
  const lacksAll = !hasDate && !hasTime;
  if (defaults === 'date' ? !hasDate : lacksAll && defaults !== 'time') Object.assign(all, { year: 'numeric', month: 'numeric', day: 'numeric' });
  if (defaults === 'time' ? !hasTime : lacksAll && defaults === 'dateAndTime') Object.assign(all, { hour: 'numeric', minute: 'numeric', second: 'numeric' });
  const { weekday, year, month, day, hour, minute, second, timeZoneName } = all;
  if (second && !minute) unsupported('seconds without minutes');
  if (all.fractionalSecondDigits && !second) unsupported('a fraction of a second without seconds');
  const width = month ?? weekday;
  // Other engines join a date and a zone as they do a date and a time.
  const hasSpareHour = !hour && Boolean(minute || timeZoneName);
  return {
    timeZone,
    hasSpareHour,
    hourCycle: hasSpareHour ? 'h23' : hourCycle,
    timeZoneName,
    fields: [year && 'Y', month && 'M', day && 'D', weekday && 'E'].join(''),
    length: width === 'long' ? 'long' : width === 'short' ? 'medium' : 'short',
    precision: second ? 'second' : minute ? 'minute' : (hour || timeZoneName) && 'hour',
    fractionalSecondDigits: all.fractionalSecondDigits,
    hasFullYear: Boolean(year),
  };
}

/** @param {Engine} engine */
export default function (engine) {
  /** @type {(options: Guest) => string} */
  const mannerOf = ({ locale, numeric, sensitivity }) => `${locale} ${numeric} ${sensitivity}`;

  /** @type {Fn} */
  function resolve(name, locales, given = {}) {
    const options = Object.fromEntries(Object.entries(given).filter(([key, value]) => value !== undefined && key !== 'localeMatcher'));
    for (const [key, value] of Object.entries(options)) {
      const values = SUPPORTED[name][key];
      if (values !== ANY && !values?.includes(value)) unsupported(`${key}: ${JSON.stringify(value)} in ${name}`);
    }
    const tag = [locales].flat()[0] ?? 'default';
    return { ...options, locale: engine.compute('locale', { locale: tag === 'default' ? 'en-US' : String(tag) }) };
  }

  /** @type {Fn} */
  function formatNumber(options, given) {
    const value = typeof given === 'bigint' ? String(given) : Number(given);
    if (typeof value === 'number' && !Number.isFinite(value)) return String(value).replace('Infinity', '∞');
    return engine.compute('number', { ...numberPlan(options), value });
  }

  /** @type {Fn} icu4x has chosen the pattern, and each part is then given the width that was asked for. */
  function dateParts(options, defaults, date = Date.now()) {
    const plan = { ...datePlan(options, defaults), locale: options.locale, value: Date.parse(new Date(date).toISOString()) };
    const twoDigits = (/** @type {string} */ digits) =>
      /^\d+$/.test(digits) ? digits.padStart(2, '0').slice(-2) : unsupported('2-digit with these digits');
    const { value, locale, timeZone } = plan;
    const weekday = () => engine.compute('weekday', { value, locale, timeZone, width: options.weekday });
    /** @type {{ type: string, value: string }[]} */
    const parts = engine.compute('date', plan);
    for (const part of parts) {
      const hasFraction = part.type === 'second' && options.fractionalSecondDigits;
      if (options[part.type] === '2-digit' && !hasFraction) part.value = twoDigits(part.value);
      if (part.type === 'weekday' && options.weekday) part.value = weekday();
    }
    if (plan.hasSpareHour) parts.splice(parts.findIndex(({ type }) => type === 'hour'), 2);
    return parts;
  }

  /** @type {Fn} */
  const formatDate = (...args) => dateParts(...args).map((/** @type {Guest} */ part) => part.value).join('');

  let lastAsked = '';
  let lastManner = '';

  /** @type {Fn} A sort gives the same locales and options with each pair. */
  function compare(a, b, locales, options) {
    const asked = JSON.stringify([locales, options]);
    if (asked !== lastAsked) [lastManner, lastAsked] = [mannerOf(resolve('Collator', locales, options)), asked];
    return engine.collate(lastManner, a, b);
  }

  /** @type {Fn} */
  function segment(options, text) {
    const input = String(text);
    let index = 0;
    const segments = engine.compute('segments', { ...options, value: input }).map((/** @type {Guest} */ { end, ...rest }) => {
      const made = { segment: input.slice(index, end), index, input, ...rest };
      index = end;
      return made;
    });
    const containing = (at = 0) => segments.find((/** @type {Guest} */ made) => at >= made.index && at < made.index + made.segment.length);
    return { containing, [Symbol.iterator]: () => segments.values() };
  }

  /** @type {Record<string, Table>} Each method takes the resolved options first. */
  const methods = {
    NumberFormat: { format: formatNumber },
    DateTimeFormat: {
      format: (options, date) => formatDate(options, 'any', date),
      formatToParts: (options, date) => dateParts(options, 'any', date),
    },
    RelativeTimeFormat: {
      format: (options, value, unit) =>
        engine.compute('relative', { ...withDigits(options, 0, 3), value: Number(value), unit: String(unit).replace(/s$/, '') }),
    },
    PluralRules: { select: (options, value) => engine.compute('plural', { ...withDigits(options, 0, 3), value: Number(value) }) },
    ListFormat: { format: (options, items) => engine.compute('list', { ...options, value: Array.from(items, String) }) },
    Collator: {},
    Segmenter: { segment },
  };

  /** @type {(name: string) => Fn} It can be called with `new` or without, and its methods are bound. */
  const classOf = (name) =>
    function constructor(locales, given) {
      const options = resolve(name, locales, given);
      const made = Object.create(constructor.prototype);
      for (const [key, method] of Object.entries(methods[name])) made[key] = method.bind(undefined, options);
      if (name === 'DateTimeFormat') options.timeZone = engine.compute('zone', options);
      if (name === 'Collator') made.compare = engine.collate.bind(undefined, mannerOf(options));
      made.resolvedOptions = () => ({ ...options });
      made.formatToParts ??= () => unsupported('formatToParts');
      return made;
    };

  /** @type {(defaults: string) => Fn} */
  const dateMethod = (defaults) => (date, locales, options) =>
    Number.isNaN(date.getTime()) ? 'Invalid Date' : formatDate(resolve('DateTimeFormat', locales, options), defaults, date);

  /** @type {Fn} */
  const plainCase = (text, locales) => (/^(tr|az|lt)\b/i.test(locales) ? unsupported(`the letter case of ${locales}`) : String(text));

  /** @type {Table} */
  const onPrototypes = {
    number: (value, locales = 'en-US', options) =>
      options === undefined && typeof locales === 'string' && locales !== 'default' && Number.isFinite(value)
        ? engine.formatDecimal(locales, value)
        : formatNumber(resolve('NumberFormat', locales, options), value.valueOf()),
    lowerCase: (text, locales) => plainCase(text, locales).toLowerCase(),
    upperCase: (text, locales) => plainCase(text, locales).toUpperCase(),
    dateAndTime: dateMethod('dateAndTime'),
    date: dateMethod('date'),
    time: dateMethod('time'),
    compare,
  };
  return { onPrototypes, Intl: Object.fromEntries(Object.keys(methods).map((name) => [name, classOf(name)])) };
}
