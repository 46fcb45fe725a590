// The tagged text that payloads.py sends, decoded into typed arrays, and the word search.
"use strict";

const ARRAY_TYPES_BY_ITEM_SIZE = { 1: Uint8Array, 2: Uint16Array, 4: Uint32Array, 8: Float64Array };
const MAX_QUERY_TERMS = 8;
const DIRECTION_SAMPLE_CHARACTERS = 400;
const DIRECTION_SAMPLE_WORDS = 100;

/** The values of `TaggedText.tokenStatuses`, as in view.py. */
const TokenStatus = Object.freeze({
  PREDICTED: 0,
  WORD_ANSWERED: 1,
  TOKEN_LABELED: 2,
  SOURCE_TAGGED: 3,
});

/** The ways in which a word can match a query, in the order of the search results. */
const MatchRank = Object.freeze({
  EXACT: 0,
  IGNORING_CASE: 1,
  IGNORING_DIACRITICS: 2,
  AFFIX: 3,
  AFFIX_IGNORING_DIACRITICS: 4,
  PREFIX: 5,
  SUBSTRING: 6,
});

// Users often omit accents and vowel points in a query, but not the vowel signs of Indic scripts.
const OPTIONAL_CHARACTERS =
  /(?=\p{M})[\p{sc=Zinh}\p{sc=Hebr}\p{sc=Arab}\p{sc=Syrc}\p{sc=Cyrl}\p{sc=Copt}\p{sc=Nkoo}]|[\p{Cf}ـ]/gu;
const RIGHT_TO_LEFT_CHARACTER =
  /[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc\u{10800}-\u{10fff}\u{1e800}-\u{1efff}]/u;

/** Decode the result of `encode_array` in payloads.py into a typed array. Null stays null. */
function decodeArray(encoded) {
  if (!encoded) return null;
  const binary = atob(encoded.base64);
  const bytes = new Uint8Array(binary.length);
  for (let index = 0; index < binary.length; index++) bytes[index] = binary.charCodeAt(index);
  const ArrayType = ARRAY_TYPES_BY_ITEM_SIZE[encoded.itemSize];
  return new ArrayType(bytes.buffer);
}

/** Return the first index of `sortedValues` whose element is greater than `value`. */
function findUpperBound(sortedValues, value) {
  let low = 0;
  let high = sortedValues.length;
  while (low < high) {
    const middle = (low + high) >> 1;
    if (sortedValues[middle] <= value) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** Return whether `word` is printable ASCII without a backtick, which counts as an apostrophe. */
function isSimpleAscii(word) {
  return /^[ -_a-~]*$/.test(word);
}

/** Fold the case of `word`, unify its apostrophes, hyphens and quotation marks, and apply NFKD. */
function foldCase(word) {
  if (isSimpleAscii(word)) return word.toLowerCase();
  return word
    .replace(/[’‘ʼʻʹ′´`ꞌꞋ׳]/g, "'")
    .replace(/[‐‑־]/g, "-")
    .replace(/[“”״]/g, '"')
    .toLowerCase()
    .toUpperCase()
    .toLowerCase()
    .replaceAll("ς", "σ")
    .normalize("NFKD");
}

/** Remove the accents, vowel points and format characters from a result of `foldCase`. */
function stripDiacritics(word) {
  if (isSimpleAscii(word)) return word;
  return word.replace(OPTIONAL_CHARACTERS, "").replaceAll("ٱ", "ا");
}

/** Return the direction of most letters of `string`: "rtl", "ltr", or "" if it has no letters. */
function detectDirection(string) {
  const letters = string.slice(0, DIRECTION_SAMPLE_CHARACTERS).match(/\p{L}/gu);
  if (!letters) return "";
  const nRightToLeft = letters.filter((letter) => RIGHT_TO_LEFT_CHARACTER.test(letter)).length;
  return 2 * nRightToLeft >= letters.length ? "rtl" : "ltr";
}

/** A corpus and its tags. A word is identified by its `wordId`, and a token by its `tokenIndex`. */
class TaggedText {
  /** @param {object} payload The result of `encode_text` in payloads.py. */
  constructor(payload) {
    this.words = payload.words;
    this.frequencies = decodeArray(payload.frequencies);
    this.wordIds = decodeArray(payload.wordIds);
    this.sentenceOffsets = decodeArray(payload.sentenceOffsets);
    this.noSpaceAfter = decodeArray(payload.noSpaceAfter);
    this.references = payload.references;
    // Only the workbench sends these.
    this.glossNames = payload.glossNames;
    this.glossIds = decodeArray(payload.glossIds);
    this.canonicalIds = payload.canonicalIds;
    this.translations = payload.translations;
    this.foldedWords = this.words.map(foldCase);
    this.strippedWords = this.foldedWords.map(stripDiacritics);
    this.direction = detectDirection(this.words.slice(0, DIRECTION_SAMPLE_WORDS).join("")) || "ltr";
  }

  get nTokens() {
    return this.wordIds.length;
  }

  get nSentences() {
    return this.sentenceOffsets.length - 1;
  }

  /** Replace the tags with those of `payload`. */
  setTags(payload) {
    this.tagNames = payload.tagNames;
    this.tokenLabels = decodeArray(payload.tokenLabels);
    this.wordLabels = decodeArray(payload.wordLabels);
    // These four are null in the report. A confidence is an integer percentage.
    this.tokenConfidences = decodeArray(payload.tokenConfidences);
    this.wordConfidences = decodeArray(payload.wordConfidences);
    this.tokenStatuses = decodeArray(payload.tokenStatuses);
    this.isWordAnswered = decodeArray(payload.isWordAnswered);
  }

  /** Return the index of the sentence that contains a token. */
  findSentence(tokenIndex) {
    return findUpperBound(this.sentenceOffsets, tokenIndex) - 1;
  }

  /** Return the [start, stop) token indices of the sentence that contains a token. */
  getSentenceRange(tokenIndex) {
    const sentenceIndex = this.findSentence(tokenIndex);
    return [this.sentenceOffsets[sentenceIndex], this.sentenceOffsets[sentenceIndex + 1]];
  }

  /** Return the ids of the forms that share an answer with `wordId`, including itself. */
  findForms(wordId) {
    const { canonicalIds } = this;
    if (!canonicalIds) return [wordId];
    return this.filterWords((otherId) => canonicalIds[otherId] === canonicalIds[wordId]);
  }

  /** Return the word ids for which `predicate(wordId)` is true. */
  filterWords(predicate) {
    const wordIds = [];
    for (let wordId = 0; wordId < this.words.length; wordId++) {
      if (predicate(wordId)) wordIds.push(wordId);
    }
    return wordIds;
  }

  /** Return the indices of all tokens of the words `targetIds`, in ascending order. */
  findTokens(targetIds) {
    const isTarget = new Uint8Array(this.words.length);
    for (const wordId of targetIds) isTarget[wordId] = 1;
    const { wordIds } = this;
    const tokenIndices = [];
    for (let tokenIndex = 0; tokenIndex < wordIds.length; tokenIndex++) {
      if (isTarget[wordIds[tokenIndex]]) tokenIndices.push(tokenIndex);
    }
    return tokenIndices;
  }

  /**
   * Return the ids of the words that match `input`, in the order of `MatchRank`.
   *
   * "-ing" matches a suffix, and "un-" a prefix. If nothing matches an input that contains spaces,
   * its terms are matched separately.
   */
  searchWords(input) {
    const query = input.trim().normalize("NFC");
    const wordIds = this.findMatches(query);
    const terms = query.split(/\s+/).slice(0, MAX_QUERY_TERMS);
    if (wordIds.length || terms.length < 2) return wordIds;
    return [...new Set(terms.flatMap((term) => this.findMatches(term)))];
  }

  /** Return the ids of the words that match one `query`, by `MatchRank` up to `maxRank`. */
  findMatches(query, maxRank = MatchRank.SUBSTRING) {
    const foldedQuery = foldCase(query);
    const strippedQuery = stripDiacritics(foldedQuery);
    const isSuffixQuery = /^-./su.test(foldedQuery);
    const isPrefixQuery = /.-$/su.test(foldedQuery);
    const hasAffix = (word, pattern) => {
      if (pattern.length < 2) return false;
      if (isSuffixQuery) return word.endsWith(pattern.slice(1));
      return isPrefixQuery && word.startsWith(pattern.slice(0, -1));
    };
    const rankMatch = (wordId) => {
      const folded = this.foldedWords[wordId];
      const stripped = this.strippedWords[wordId];
      if (folded === foldedQuery) {
        return this.words[wordId] === query ? MatchRank.EXACT : MatchRank.IGNORING_CASE;
      }
      if (strippedQuery && stripped === strippedQuery) return MatchRank.IGNORING_DIACRITICS;
      if (hasAffix(folded, foldedQuery)) return MatchRank.AFFIX;
      if (hasAffix(stripped, strippedQuery)) return MatchRank.AFFIX_IGNORING_DIACRITICS;
      // A query that consists of diacritics matches the words that contain them.
      if (!strippedQuery) return folded.includes(foldedQuery) ? MatchRank.SUBSTRING : null;
      if (stripped.startsWith(strippedQuery)) return MatchRank.PREFIX;
      return stripped.includes(strippedQuery) ? MatchRank.SUBSTRING : null;
    };
    const wordIdsByRank = Object.values(MatchRank).map(() => []);
    // Every match contains this, and testing it first is faster.
    const substring = strippedQuery.replace(/^-|-$/g, "");
    const { strippedWords } = this;
    for (let wordId = 0; wordId < strippedWords.length; wordId++) {
      if (!strippedWords[wordId].includes(substring)) continue;
      const rank = rankMatch(wordId);
      if (rank !== null && rank <= maxRank) wordIdsByRank[rank].push(wordId);
    }
    return [].concat(...wordIdsByRank);
  }
}
