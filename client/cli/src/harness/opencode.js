// The readledger plugin for opencode 1.x. `readledger setup opencode` writes and replaces this file.
//
// It only translates: each event goes to `readledger hook opencode`, and the answer is handed back.

import { execFile } from "node:child_process";

const PROGRAM = "readledger";
const TIMEOUT_MS = 5000;
const WATCHED_BEFORE = /^(edit|write|apply_patch|readledger_.*)$/;

/** @typedef {{ additionalContext?: string, updatedInput?: object }} Answer */
/** @typedef {{ info: { id: string }, parts: { id: string, type: string, state?: any }[] }} Message */

/**
 * Runs the hook. Whatever goes wrong, the answer is empty and opencode goes on.
 * @param {object} payload
 * @returns {Promise<Answer>}
 */
function runHook(payload) {
  return new Promise((resolve) => {
    const options = { timeout: TIMEOUT_MS, maxBuffer: Infinity };
    const child = execFile(PROGRAM, ["hook", "opencode"], options, (_error, stdout) => {
      try {
        resolve(JSON.parse(stdout).hookSpecificOutput ?? {});
      } catch {
        resolve({});
      }
    });
    child.stdin?.on("error", () => {}).end(JSON.stringify(payload));
  }).catch(() => ({}));
}

/**
 * The ids of the messages and of the whole tool results that the model is about to be sent.
 * @param {Message[]} messages
 */
function contextOf(messages) {
  const results = messages
    .flatMap((message) => message.parts)
    .filter((part) => part.type === "tool" && !part.state?.time?.compacted);
  return new Set([...messages.map((message) => message.info.id), ...results.map((part) => part.id)]);
}

/** @type {import("@opencode-ai/plugin").Plugin} */
export const Readledger = async ({ client, directory }) => {
  /** @type {Map<string, Promise<string>>} */
  const conversations = new Map();
  /** @type {Map<string, Set<string>>} */
  const contexts = new Map();

  /**
   * The top session of the tree of sub-agents that this one belongs to.
   * @param {string} id
   * @returns {Promise<string>}
   */
  function conversationOf(id) {
    const conversation =
      conversations.get(id) ??
      client.session.get({ path: { id } }).then(
        ({ data }) => (data?.parentID ? conversationOf(data.parentID) : id),
        () => id,
      );
    conversations.set(id, conversation);
    return conversation;
  }

  /**
   * @param {string} event
   * @param {string} session
   * @param {object} [details]
   */
  async function report(event, session, details) {
    const identity = { session_id: await conversationOf(session), agent_id: session };
    return runHook({ hook_event_name: event, cwd: directory, ...identity, ...details });
  }

  return {
    "chat.message": async ({ sessionID }, { message, parts }) => {
      const { additionalContext: text } = await report("UserPromptSubmit", sessionID);
      if (text) {
        const id = `${parts.at(-1)?.id ?? `prt_${message.id}`}_readledger`;
        parts.push({ id, sessionID, messageID: message.id, type: "text", text, synthetic: true });
      }
    },

    "tool.execute.before": async ({ tool, sessionID, callID }, { args }) => {
      if (!WATCHED_BEFORE.test(tool)) return;
      const call = { tool_name: tool, tool_use_id: callID, tool_input: args };
      const { updatedInput } = await report("PreToolUse", sessionID, call);
      // opencode goes on with the object that it passed in, so a new one would be ignored.
      if (args) Object.assign(args, updatedInput);
    },

    "tool.execute.after": async ({ tool, sessionID, callID, args }, result) => {
      const call = { tool_name: tool, tool_use_id: callID, tool_input: args, tool_response: result?.output };
      const { additionalContext: text } = await report("PostToolUse", sessionID, call);
      if (!text || !result) return;
      // The notices go first, because a long result loses its end. An MCP tool's result is a list of parts.
      if ("content" in result && Array.isArray(result.content)) result.content.unshift({ type: "text", text });
      else result.output = `${text}\n\n${result.output}`;
    },

    // Compaction, pruning and undo all show here, as something that the last request held and this one lacks.
    "experimental.chat.messages.transform": async (_input, { messages }) => {
      const session = messages.at(-1)?.info.sessionID;
      if (!session) return;
      const before = contexts.get(session) ?? [];
      const now = contextOf(messages);
      contexts.set(session, now);
      if ([...before].some((id) => !now.has(id))) await report("ContextLost", session);
    },

    event: async ({ event }) => {
      if (event.type === "session.compacted") await report("ContextLost", event.properties.sessionID);
      if (event.type === "session.deleted") {
        conversations.delete(event.properties.info.id);
        contexts.delete(event.properties.info.id);
      }
    },
  };
};
