// The readledger plugin for opencode 1.x. `readledger setup opencode` writes and replaces this file.
//
// It only translates: each event goes to `readledger hook opencode`, and the answer is handed back.

import { execFile } from "node:child_process";

const PROGRAM = "readledger";
const GUARD = true;
const TIMEOUT_MS = 5000;
const WATCHED_BEFORE = /^(edit|write|apply_patch|bash|readledger_.*)$/;

/** @typedef {{ additionalContext?: string, updatedInput?: object, permissionDecisionReason?: string, reason?: string }} Answer */
/** @typedef {{ info: { id: string }, parts: { id: string, type: string, state?: any }[] }} Message */

/**
 * Runs the hook. Whatever goes wrong, the answer is empty and opencode goes on.
 * @param {object} payload
 * @returns {Promise<Answer>}
 */
function runHook(payload) {
  return new Promise((resolve) => {
    const options = { timeout: TIMEOUT_MS, maxBuffer: Infinity };
    const words = ["hook", "opencode", ...(GUARD ? ["--guard"] : [])];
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
   * For each session, the agent and the model of its last prompt.
   * @type {Map<string, { agent: string, model: { providerID: string, modelID: string } }>}
   */
  const prompts = new Map();
  /** The sessions whose turn has been held since their last prompt. */
  const held = new Set();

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
    const mode = [session, identity.session_id].some((id) => prompts.get(id)?.agent === "plan") ? "plan" : "default";
    return runHook({ hook_event_name: event, cwd: directory, permission_mode: mode, ...identity, ...details });
  }

  return {
    "chat.message": async ({ sessionID }, { message, parts }) => {
      if (parts.some((part) => "metadata" in part && part.metadata?.readledger)) return;
      const isFirst = !prompts.has(sessionID) && (await conversationOf(sessionID)) === sessionID;
      prompts.set(sessionID, { agent: message.agent, model: message.model });
      held.delete(sessionID);
      const answers = [isFirst ? await report("SessionStart", sessionID) : {}, await report("UserPromptSubmit", sessionID)];
      const text = answers.flatMap((answer) => answer.additionalContext ?? []).join("\n\n");
      if (text) {
        const id = `${parts.at(-1)?.id ?? `prt_${message.id}`}_readledger`;
        parts.push({ id, sessionID, messageID: message.id, type: "text", text, synthetic: true });
      }
    },

    "tool.execute.before": async ({ tool, sessionID, callID }, { args }) => {
      if (!WATCHED_BEFORE.test(tool)) return;
      const call = { tool_name: tool, tool_use_id: callID, tool_input: args };
      const { updatedInput, permissionDecisionReason: denial } = await report("PreToolUse", sessionID, call);
      if (denial) throw new Error(denial);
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

    // A turn goes on if a prompt has come by the time that its text is complete. `session.idle` would be too late.
    "experimental.text.complete": async ({ sessionID }) => {
      if (!GUARD) return;
      const { reason: text } = await report("Stop", sessionID, { stop_hook_active: held.has(sessionID) });
      if (!text) return;
      held.add(sessionID);
      const parts = [{ type: /** @type {const} */ ("text"), text, synthetic: true, metadata: { readledger: true } }];
      const body = { ...prompts.get(sessionID), noReply: true, parts };
      // Notices come only once, so those that did not arrive must not count as shown.
      await client.session.prompt({ path: { id: sessionID }, body }).catch(() => report("ContextLost", sessionID));
    },

    dispose: async () => {
      await Promise.all([...prompts.keys()].map((session) => report("SessionEnd", session)));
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
        const { id } = event.properties.info;
        if (prompts.has(id)) await report("SessionEnd", id);
        for (const table of [conversations, contexts, prompts, held]) table.delete(id);
      }
    },
  };
};
