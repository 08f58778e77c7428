const WATCHED_BEFORE = /^(edit|write|bash|mcp__readledger__.*)$/;

/** @param {import("@earendil-works/pi-coding-agent").ExtensionAPI} pi */
export default function readledger(pi) {
  /** Whether the model has had no prompt since the session was opened. */
  let isNew = true;
  /** Whether the turn has been held since the last prompt. */
  let wasHeld = false;

  /**
   * @param {string} event
   * @param {import("@earendil-works/pi-coding-agent").ExtensionContext} context
   * @param {object} [details]
   */
  function report(event, { cwd, sessionManager }, details) {
    return runHook("pi", { hook_event_name: event, cwd, session_id: sessionManager.getSessionId(), ...details });
  }

  pi.on("session_start", () => {
    isNew = true;
  });

  pi.on("before_agent_start", async (_event, context) => {
    const greeting = isNew ? await report("SessionStart", context) : {};
    [isNew, wasHeld] = [false, false];
    const content = newsIn([greeting, await report("UserPromptSubmit", context)]);
    return content ? { message: { customType: "readledger", content, display: false } } : undefined;
  });

  pi.on("tool_call", async ({ toolName, toolCallId, input }, context) => {
    if (!WATCHED_BEFORE.test(toolName)) return undefined;
    const call = { tool_name: toolName, tool_use_id: toolCallId, tool_input: input };
    const { updatedInput, permissionDecisionReason: reason } = await report("PreToolUse", context, call);
    Object.assign(input, updatedInput);
    return reason ? { block: true, reason } : undefined;
  });

  pi.on("tool_result", async (result, context) => {
    const { toolName, toolCallId, input, content, isError, parentToolCallId, structuredContent } = result;
    const call = { tool_name: toolName, tool_use_id: toolCallId, tool_input: input, tool_response: textOf(content) };
    const details = { ...call, is_scripted: Boolean(parentToolCallId) };
    const text = newsIn([await report(isError ? "PostToolUseFailure" : "PostToolUse", context, details)]);
    // What a script has read may never reach the model.
    if (parentToolCallId) await report("PreCompact", context);
    return text ? { content: [{ type: "text", text }, ...content], structuredContent } : undefined;
  });

  pi.on("agent_before_settle", async ({ entries }, context) => {
    const { reason: content } = await report("Stop", context, { stop_hook_active: wasHeld });
    if (!content) return undefined;
    wasHeld = true;
    return {
      entries: [...entries, { type: "custom_message", customType: "readledger", content, display: true }],
      continue: true,
    };
  });

  pi.on("session_compact", async (_event, context) => void (await report("PreCompact", context)));
  pi.on("session_tree", async (_event, context) => void (await report("PreCompact", context)));
  pi.on("session_shutdown", async (_event, context) => void (await report("SessionEnd", context)));
}
