// The parts of `Intl` and `toLocale*` that Mods use. An option that cannot be honoured throws.

const MOST_REMEMBERED = 16;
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
    weekday,
    twoDigitParts: Object.keys(options).filter((name) => options[name] === '2-digit' && !(name === 'second' && all.fractionalSecondDigits)),
  };
}

/** @type {(make: () => Fn) => Fn} A function of one value, which is made at its first call. */
function lazily(make) {
  /** @type {Fn | undefined} */
  let made;
  return (value) => (made ??= make())(value);
}

/** @type {(make: Fn) => Fn} A loop gives the same locales and options each time, so what the last few gave is kept. */
function remembering(make) {
  const made = new Map();
  return (locales, options) => {
    const isPlain = options === undefined && (locales === undefined || (typeof locales === 'string' && locales[0] !== '['));
    const asked = isPlain ? locales : JSON.stringify([locales, options]);
    const known = made.get(asked);
    if (known) return known;
    if (made.size >= MOST_REMEMBERED) made.clear();
    return made.set(asked, make(locales, options)).get(asked);
  };
}

/** @type {(ends: number[], input: string, isOfWords: boolean) => Guest} The end of what is like a word is negative. */
function segmentsOf(ends, input, isOfWords) {
  /** @type {Guest[]} */
  const segments = [];
  for (let at = 0, index = 0; at < ends.length; at += 1) {
    const isWordLike = ends[at] < 0;
    const end = isWordLike ? -ends[at] : ends[at];
    const segment = input.slice(index, end);
    segments[at] = isOfWords ? { segment, index, input, isWordLike } : { segment, index, input };
    index = end;
  }
  const containing = (at = 0) => segments.find((made) => at >= made.index && at < made.index + made.segment.length);
  return { containing, [Symbol.iterator]: () => segments.values() };
}

/** @param {Engine} engine */
export default function (engine) {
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

  /** @type {(options: Guest) => Fn} */
  function numberFormatter(options) {
    /** @type {Fn | undefined} */
    let format;
    return (given) => {
      const value = typeof given === 'bigint' ? String(given) : +given;
      if (typeof value === 'number' && !Number.isFinite(value)) return String(value).replace('Infinity', '∞');
      return (format ??= engine.formatter('number', numberPlan(options)))(value);
    };
  }

  /** @type {(options: Guest, defaults: string, givesParts?: boolean) => Fn} It takes milliseconds. */
  const dateFormatter = (options, defaults, givesParts) =>
    lazily(() => engine.formatter('date', { ...datePlan(options, defaults), locale: options.locale, givesParts }));

  /** @type {(format: Fn) => Fn} */
  const ofAnyDate = (format) => (date = Date.now()) => format((date instanceof Date ? date : new Date(date)).getTime());

  /** @type {Record<string, (options: Guest) => Table>} The methods of each class, for its resolved options. */
  const methods = {
    NumberFormat: (options) => ({ format: numberFormatter(options) }),
    DateTimeFormat(given) {
      const options = Object.assign(given, { timeZone: engine.compute('zone', given) });
      return { format: ofAnyDate(dateFormatter(options, 'any')), formatToParts: ofAnyDate(dateFormatter(options, 'any', true)) };
    },
    RelativeTimeFormat(options) {
      const formatterOf = remembering((unit) => engine.formatter('relative', { ...withDigits(options, 0, 3), unit: unit.replace(/s$/, '') }));
      return { format: (value, unit) => formatterOf(`${unit}`)(+value) };
    },
    PluralRules(options) {
      const select = lazily(() => engine.formatter('plural', withDigits(options, 0, 3)));
      return { select: (value) => select(+value) };
    },
    ListFormat(options) {
      const format = lazily(() => engine.formatter('list', options));
      return { format: (items) => format(Array.from(items, String)) };
    },
    Collator: (options) => ({ compare: engine.collator(options) }),
    Segmenter(options) {
      const findEnds = engine.formatter('segments', options);
      return { segment: (text) => segmentsOf(findEnds(String(text)), String(text), options.granularity === 'word') };
    },
  };

  /** @type {(name: string) => Fn} It can be called with `new` or without, and its methods are bound. */
  function classOf(name) {
    const methodsFor = remembering((locales, given) => {
      const options = resolve(name, locales, given);
      return { formatToParts: () => unsupported('formatToParts'), ...methods[name](options), resolvedOptions: () => ({ ...options }) };
    });
    return function constructor(locales, given) {
      return Object.assign(Object.create(constructor.prototype), methodsFor(locales, given));
    };
  }

  /** @type {(defaults: string) => Fn} */
  function dateMethod(defaults) {
    const formatterFor = remembering((locales, options) => dateFormatter(resolve('DateTimeFormat', locales, options), defaults));
    return (date, locales, options) => (Number.isNaN(date.getTime()) ? 'Invalid Date' : formatterFor(locales, options)(date.getTime()));
  }

  const numberFormatterFor = remembering((locales, options) => numberFormatter(resolve('NumberFormat', locales, options)));
  const collatorFor = remembering((locales, options) => engine.collator(resolve('Collator', locales, options)));

  /** @type {Fn} */
  const plainCase = (text, locales) => (/^(tr|az|lt)\b/i.test(locales) ? unsupported(`the letter case of ${locales}`) : String(text));

  /** @type {Table} */
  const onPrototypes = {
    number: (value, locales, options) => numberFormatterFor(locales, options)(typeof value === 'number' ? value : value.valueOf()),
    lowerCase: (text, locales) => plainCase(text, locales).toLowerCase(),
    upperCase: (text, locales) => plainCase(text, locales).toUpperCase(),
    dateAndTime: dateMethod('dateAndTime'),
    date: dateMethod('date'),
    time: dateMethod('time'),
    compare: (one, other, locales, options) => collatorFor(locales, options)(one, other),
  };
  return { onPrototypes, Intl: Object.fromEntries(Object.keys(methods).map((name) => [name, classOf(name)])) };
}
