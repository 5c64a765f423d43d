// Reads numbers as a locale prints them.

const SEPARATORS = /[.,٫٬]/g;
// These only ever set thousands apart.
const GAPS = /[\s'’]/g;

function withPlainDigits(text, locale) {
  const digits = [...new Intl.NumberFormat(locale, { useGrouping: false }).format(9876543210)].reverse();
  return [...text].map((sign) => (digits.includes(sign) ? digits.indexOf(sign) : sign)).join("");
}

function asPrinted(text, locale) {
  const format = new Intl.NumberFormat(locale, { useGrouping: "always" });
  const decimal = format.formatToParts(0.5).find((part) => part.type === "decimal").value;
  const [whole, fraction = "", ...more] = text.split(decimal);
  if (more.length || /\D/.test(fraction)) return null;
  const digits = whole.replace(SEPARATORS, "");
  const grouped = withPlainDigits(format.format(Number(digits)), locale).replace(GAPS, "");
  return whole === digits || whole === grouped ? Number(`${digits}.${fraction}`) : null;
}

// The last separator may be meant as a decimal mark, or as setting thousands apart.
function guesses(text) {
  const parts = text.split(SEPARATORS);
  return [Number(`${parts.slice(0, -1).join("")}.${parts.at(-1)}`), Number(parts.join(""))];
}

// `value` is set if the text is a number beyond doubt. Otherwise `readings` has what it could mean, if anything.
export function readNumber(typed, locale, unit) {
  const bare = typed
    .toLowerCase()
    .replace(unit?.toLowerCase() ?? "", "")
    .replace(/\p{Sc}|\p{Cf}/gu, "");
  const [, minus, text] = /^([-−]?)(.*)$/s.exec(withPlainDigits(bare, locale).replace(GAPS, ""));
  if (!/^\d*$/.test(text.replace(SEPARATORS, "")) || !/\d/.test(text) || text.length > 24) return { readings: [] };
  const sign = minus ? -1 : 1;
  const value = asPrinted(text, locale);
  // No locale prints one and a half as 1.500, so whoever types that may mean thousands.
  const looksLikeThousands = /^[1-9]\d{0,2}\D\d\d0$/.test(text) && value < 1000;
  if (value !== null && !looksLikeThousands) return { value: sign * value };
  return { readings: [...new Set(guesses(text))].map((reading) => sign * reading) };
}
