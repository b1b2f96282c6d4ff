import { hashOf } from './characters.js';

/** Words that two unrelated pieces of code, or of English, share anyway. */
const KEYWORDS = `
  as async await bool boolean break case catch class const continue def default do elif else end
  except export false False finally float fn for from func function if import int let mut new nil
  None null number private pub public raise return self static str string switch this throw true
  True try undefined var void while yield
  an and are at be by in is it not of on or that the The to with`;

/** A formatter of SQL writes these in either case. */
const SQL_KEYWORDS = `
  ALL ALTER AND AS ASC BETWEEN BY CASE CREATE DEFAULT DELETE DESC DISTINCT DROP ELSE END EXISTS FROM
  GROUP HAVING IF IN INDEX INNER INSERT INTO IS JOIN LEFT LIKE LIMIT NOT NULL OFFSET ON OR ORDER OUTER
  OVER PARTITION PRIMARY RIGHT SELECT SET TABLE THEN UNION UPDATE USING VALUES VIEW WHEN WHERE WITH`;

export const isKeyword = oneOf(KEYWORDS);
export const isSqlKeyword = oneOf(SQL_KEYWORDS);

function oneOf(words: string): (id: number) => boolean {
  const ids = new Set(words.trim().split(/\s+/).map(hashOf));
  // Spares most words the lookup in the set, which is slower than reading them.
  const mayBeOne = new Uint8Array(4096);
  for (const id of ids) mayBeOne[id & 4095] = 1;
  return (id) => mayBeOne[id & 4095] === 1 && ids.has(id);
}
