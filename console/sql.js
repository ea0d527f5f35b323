// Colours SQL. It only guesses at the tokens, and never changes the text.
import { h } from "./dom.js";

const KEYWORDS = new Set(`ADD ALL ALTER AND ANY ARRAY AS ASC ATTACH BACKUP BETWEEN BY CASE CHECK CLUSTER
  COLUMN CREATE CROSS DATABASE DELETE DESC DESCRIBE DETACH DISTINCT DISTRIBUTED DROP ELSE END ENGINE EXISTS
  EXPLAIN FETCHES FINAL FLUSH FORMAT FROM FULL GLOBAL GRANT GROUP HAVING IF IN INNER INSERT INTERVAL INTO IS
  JOIN KILL LEFT LIGHTWEIGHT LIKE LIMIT LOGS MATERIALIZED MERGES MODIFY NOT NULL OFFSET ON OPTIMIZE OR ORDER
  OVER PARTITION PREWHERE QUERY QUEUES RELOAD RENAME REPLICA REPLICATION RESTART RESTORE REVOKE RIGHT SELECT
  SET SETTING SETTINGS SHOW START STOP SYNC SYSTEM TABLE TABLES THEN TO TRUNCATE UNION UPDATE USING VALUES
  VIEW WHEN WHERE WITH ZKPATH`.split(/\s+/));

const TOKEN = new RegExp([
  /(?<comment>--.*|\/\*[^]*?(?:\*\/|$))/,
  /(?<text>'(?:[^'\\]|\\[^])*'?)/,
  /`(?:[^`\\]|\\[^])*`?|"(?:[^"\\]|\\[^])*"?/,
  /(?<number>\d[\w.]*)/,
  /(?<call>\w+(?=\())/,
  /(?<word>\w+(?![\w.]))/,
  /[\w.]+|\s+|[^]/,
].map((each) => each.source).join("|"), "g");

const MOST_COLOURED = 20000; // characters; typing must stay quick

export function coloured(sql) {
  if (sql.length > MOST_COLOURED) return [sql];
  return Array.from(sql.matchAll(TOKEN), ({ 0: token, groups }) => {
    let kind = Object.keys(groups).find((name) => groups[name]);
    if (kind === "word") kind = KEYWORDS.has(token.toUpperCase()) && "keyword";
    return kind ? h(`span.sql-${kind}`, token) : token;
  });
}
