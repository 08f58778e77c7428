// `readledger setup` writes and replaces this file.
//
// It only translates: each event goes to `readledger hook`, and the answer is handed back.

import { execFile } from "node:child_process";

const PROGRAM = "readledger";
const GUARD = true;
const TIMEOUT_MS = 5000;

/** @typedef {{ additionalContext?: string, updatedInput?: object, permissionDecisionReason?: string, reason?: string }} Answer */

/**
 * Runs the hook. Whatever goes wrong, as where readledger is not installed, the answer is empty.
 * @param {string} harness
 * @param {object} payload
 * @returns {Promise<Answer>}
 */
function runHook(harness, payload) {
  return new Promise((resolve) => {
    const options = { timeout: TIMEOUT_MS, maxBuffer: Infinity };
    const words = ["hook", harness, ...(GUARD ? ["--guard"] : [])];
    const child = execFile(PROGRAM, words, options, (_error, stdout) => {
      try {
        const answer = JSON.parse(stdout);
        resolve(answer.hookSpecificOutput ?? answer);
      } catch {
        resolve({});
      }
    });
    child.stdin?.on("error", () => {}).end(JSON.stringify(payload));
  }).catch(() => ({}));
}

/**
 * What some answers have to tell the model.
 * @param {Answer[]} answers
 */
function newsIn(answers) {
  return answers.flatMap((answer) => answer.additionalContext ?? []).join("\n\n");
}

/**
 * The text of a tool's result.
 * @param {string | readonly { type: string, text?: string }[] | undefined} content
 */
function textOf(content) {
  return typeof content === "string" ? content : content?.flatMap((part) => part.text ?? []).join("\n");
}

