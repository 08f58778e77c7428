const WATCHED_BEFORE = /^(edit|write|apply_patch|patch|bash|shell|readledger_.*)$/;

/** The sessions of one folder, and what is reported of them in either version of opencode. */
class Sessions {
  /** @type {Map<string, Promise<string>>} */
  #conversations = new Map();
  /** @type {Map<string, Set<string>>} */
  #contexts = new Map();
  /** The sessions that have had a prompt. */
  #prompted = new Set();
  /** Those whose turn has been held since. */
  #held = new Set();
  /** Those that are in plan mode. */
  #planning = new Set();

  /**
   * @param {string} directory
   * @param {(session: string) => Promise<string | undefined>} parentOf
   */
  constructor(directory, parentOf) {
    this.directory = directory;
    this.parentOf = parentOf;
  }

  /**
   * The top session of the tree of sub-agents that this one belongs to.
   * @param {string} session
   * @returns {Promise<string>}
   */
  #conversationOf(session) {
    const conversation =
      this.#conversations.get(session) ??
      this.parentOf(session).then(
        (parent) => (parent ? this.#conversationOf(parent) : session),
        () => session,
      );
    this.#conversations.set(session, conversation);
    return conversation;
  }

  /**
   * @param {string} event
   * @param {string} session
   * @param {object} [details]
   */
  async report(event, session, details) {
    const identity = { session_id: await this.#conversationOf(session), agent_id: session };
    const mode = [session, identity.session_id].some((id) => this.#planning.has(id)) ? "plan" : "default";
    const payload = { hook_event_name: event, cwd: this.directory, permission_mode: mode, ...identity, ...details };
    return runHook("opencode", payload);
  }

  /**
   * @param {string} session
   * @param {string} agent
   */
  noteAgent(session, agent) {
    if (agent === "plan") this.#planning.add(session);
    else this.#planning.delete(session);
  }

  /**
   * What to tell the model with a prompt.
   * @param {string} session
   */
  async prompt(session) {
    const isFirst = !this.#prompted.has(session) && (await this.#conversationOf(session)) === session;
    this.#prompted.add(session);
    this.#held.delete(session);
    const greeting = isFirst ? await this.report("SessionStart", session) : {};
    return newsIn([greeting, await this.report("UserPromptSubmit", session)]);
  }

  /**
   * Throws to deny a call. Otherwise it adds to the call's arguments what the hook asks for.
   * @param {string} session
   * @param {{ tool_name: string, tool_use_id: string, tool_input: unknown }} call
   */
  async beforeTool(session, call) {
    if (!WATCHED_BEFORE.test(call.tool_name)) return call.tool_input;
    const { updatedInput, permissionDecisionReason: denial } = await this.report("PreToolUse", session, call);
    if (denial) throw new Error(denial);
    return updatedInput ?? call.tool_input;
  }

  /**
   * Ends a turn, unless the hook has a reason to go on.
   * @param {string} session
   * @param {(reason: string) => Promise<unknown>} goOn
   */
  async endTurn(session, goOn) {
    const { reason } = await this.report("Stop", session, { stop_hook_active: this.#held.has(session) });
    if (!reason) return;
    this.#held.add(session);
    await this.deliver(session, goOn(reason));
  }

  /**
   * Notices come only once, so those that did not arrive must not count as shown.
   * @param {string} session
   * @param {Promise<unknown>} sending
   */
  async deliver(session, sending) {
    await sending.catch(() => this.report("ContextLost", session));
  }

  /**
   * Compaction, pruning and undo all show as something that the last request held and this one lacks.
   * @param {string} session
   * @param {string[]} parts
   */
  async noteContext(session, parts) {
    const [before, now] = [this.#contexts.get(session) ?? [], new Set(parts)];
    this.#contexts.set(session, now);
    if ([...before].some((part) => !now.has(part))) await this.report("ContextLost", session);
  }

  /** @param {string} session */
  async end(session) {
    if (this.#prompted.has(session)) await this.report("SessionEnd", session);
    for (const table of [this.#conversations, this.#contexts, this.#prompted, this.#held, this.#planning]) {
      table.delete(session);
    }
  }

  async endAll() {
    await Promise.all([...this.#prompted].map((session) => this.end(session)));
  }
}

/**
 * The plugin for opencode 1.
 * @type {import("@opencode-ai/plugin").Plugin}
 */
const server = async ({ client, directory }) => {
  const sessions = new Sessions(directory, async (id) => (await client.session.get({ path: { id } })).data?.parentID);
  /**
   * For each session, the agent and the model of its last prompt.
   * @type {Map<string, { agent: string, model: { providerID: string, modelID: string } }>}
   */
  const prompts = new Map();

  return {
    "chat.message": async ({ sessionID }, { message, parts }) => {
      if (parts.some((part) => "metadata" in part && part.metadata?.readledger)) return;
      prompts.set(sessionID, { agent: message.agent, model: message.model });
      sessions.noteAgent(sessionID, message.agent);
      const text = await sessions.prompt(sessionID);
      if (text) {
        const id = `${parts.at(-1)?.id ?? `prt_${message.id}`}_readledger`;
        parts.push({ id, sessionID, messageID: message.id, type: "text", text, synthetic: true });
      }
    },

    "tool.execute.before": async ({ tool, sessionID, callID }, { args }) => {
      const input = await sessions.beforeTool(sessionID, { tool_name: tool, tool_use_id: callID, tool_input: args });
      // opencode goes on with the object that it passed in, so a new one would be ignored.
      if (args) Object.assign(args, input);
    },

    "tool.execute.after": async ({ tool, sessionID, callID, args }, result) => {
      const call = { tool_name: tool, tool_use_id: callID, tool_input: args, tool_response: result?.output };
      const text = newsIn([await sessions.report("PostToolUse", sessionID, call)]);
      if (!text || !result) return;
      // The notices go first, because a long result loses its end. An MCP tool's result is a list of parts.
      if ("content" in result && Array.isArray(result.content)) result.content.unshift({ type: "text", text });
      else result.output = `${text}\n\n${result.output}`;
    },

    // Version 2 sets this itself. By it the work commands know whose shell they are in.
    "shell.env": async ({ sessionID }, { env }) => {
      if (sessionID) env.OPENCODE_SESSION_ID = sessionID;
    },

    // A turn goes on if a prompt has come by the time that its text is complete. `session.idle` would be too late.
    "experimental.text.complete": async ({ sessionID }) => {
      if (!GUARD) return;
      await sessions.endTurn(sessionID, (text) => {
        const parts = [{ type: /** @type {const} */ ("text"), text, synthetic: true, metadata: { readledger: true } }];
        const body = { ...prompts.get(sessionID), noReply: true, parts };
        return client.session.prompt({ path: { id: sessionID }, body });
      });
    },

    "experimental.chat.messages.transform": async (_input, { messages }) => {
      const session = messages.at(-1)?.info.sessionID;
      const parts = messages.flatMap((message) => message.parts);
      const results = parts.filter(
        (part) => part.type === "tool" && !(part.state.status === "completed" && part.state.time.compacted),
      );
      const ids = [...messages.map((message) => message.info.id), ...results.map((part) => part.id)];
      if (session) await sessions.noteContext(session, ids);
    },

    event: async ({ event }) => {
      if (event.type === "session.compacted") await sessions.report("ContextLost", event.properties.sessionID);
      if (event.type === "session.deleted") {
        prompts.delete(event.properties.info.id);
        await sessions.end(event.properties.info.id);
      }
    },

    dispose: () => sessions.endAll(),
  };
};

/**
 * The plugin for opencode 2.
 * @type {import("@opencode/plugin").Plugin.Plugin["setup"]}
 */
const setup = async ({ location, mcp, session, tool }) => {
  const sessions = new Sessions(location.directory, async (sessionID) => (await session.get({ sessionID })).parentID);

  // Otherwise the model reaches the tools only through scripts, whose results it may never see.
  await mcp.transform((servers) => {
    servers.update("readledger", (config) => {
      config.codemode ??= false;
    });
  });

  await session.hook("prompt", async ({ sessionID }) => {
    const text = await sessions.prompt(sessionID);
    if (text) await sessions.deliver(sessionID, session.synthetic({ sessionID, text, resume: false }));
  });

  await session.hook("context", async ({ sessionID, messages }) => {
    const results = messages.flatMap(({ content }) => [...content]).filter((part) => part.type === "tool-result");
    const sizes = results.map((part) => `${part.id} ${JSON.stringify(part.result).length}`);
    await sessions.noteContext(sessionID, [...messages.flatMap((message) => message.id ?? []), ...sizes]);
  });

  await session.hook("experimental.idle", async ({ sessionID }) => {
    await sessions.endTurn(sessionID, (text) => session.synthetic({ sessionID, text }));
  });

  await tool.hook("execute.before", async (call) => {
    sessions.noteAgent(call.sessionID, call.agent);
    const details = { tool_name: call.tool, tool_use_id: call.id, tool_input: call.input };
    call.input = await sessions.beforeTool(call.sessionID, details);
  });

  await tool.hook("execute.after", async (call) => {
    // An error may be the user's refusal, so it ends no command. One that exits with a failure has completed.
    if (call.status === "error") {
      const text = newsIn([await sessions.report("PostToolUseFailure", call.sessionID)]);
      if (text) Object.assign(call.error, { message: `${call.error.message}\n\n${text}` });
      return;
    }
    const { content = [] } = call.result;
    const details = { tool_name: call.tool, tool_use_id: call.id, tool_input: call.input };
    const answer = await sessions.report("PostToolUse", call.sessionID, { ...details, tool_response: textOf(content) });
    const text = newsIn([answer]);
    if (!text) return;
    const parts = typeof content === "string" ? [{ type: /** @type {const} */ ("text"), text: content }] : content;
    call.result = { ...call.result, content: [{ type: "text", text }, ...parts] };
  });

  return () => sessions.endAll();
};

export default { id: "readledger", server, setup };
