//! Works out what a harness's own tools showed and wrote.
//!
//! The daemon compares each of these claims with the disk, so a wrong guess here costs a notice or a name, no more.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::Harness;
use super::payload::Payload;
use super::shell;

/// The built-in read tools clip lines at 2,000 characters.
const CLIPPED_FROM: usize = 2000;

/// Consecutive whole lines of a file.
#[derive(Debug, PartialEq, Eq)]
pub struct Shown {
    pub path: PathBuf,
    pub start: u32,
    pub text: String,
}

/// A file that a tool changes, and the new text that the tool is given.
#[derive(Debug, PartialEq, Eq)]
pub struct Written {
    pub path: PathBuf,
    pub texts: Vec<String>,
}

/// What a finished call showed.
pub fn shown(harness: Harness, payload: &Payload, cwd: &Path) -> Vec<Shown> {
    if let Some(output) = shell_output(harness, payload) {
        return shell::shown(payload.tool_input["command"].as_str().unwrap_or_default(), &output, cwd);
    }
    let (input, response) = (&payload.tool_input, &payload.tool_response);
    let lines = match (harness, payload.tool_name.as_str()) {
        (Harness::ClaudeCode, "Read") => match response.as_str() {
            Some(numbered) => numbered_lines(numbered, &["\t", "→"]),
            None => lines_from(&response["file"]["startLine"], response["file"]["content"].as_str()),
        },
        (Harness::Gemini, "read_file") => {
            let text = response["llmContent"].as_str();
            let part = text.and_then(|text| text.split_once("\n--- FILE CONTENT (truncated) ---\n"));
            lines_from(&input["start_line"], part.map(|(_, part)| part).or(text))
        }
        (Harness::Opencode, "read") => numbered_lines(response.as_str().unwrap_or_default(), &[": "]),
        _ => Vec::new(),
    };
    let Some(path) = file(input, cwd) else { return Vec::new() };
    let whole: Vec<_> = lines.into_iter().filter(|(_, line)| line.encode_utf16().count() < CLIPPED_FROM).collect();
    whole
        .chunk_by(|(above, _), (below, _)| above.checked_add(1) == Some(*below))
        .map(|run| Shown { path: path.clone(), start: run[0].0, text: join(run.iter().map(|(_, line)| *line)) })
        .collect()
}

/// Whether the model may have been given less of the result than the hook was.
pub fn may_be_cut(harness: Harness, payload: &Payload) -> bool {
    /// Under the size at which any of the harnesses cuts a command's output.
    const SAFE_BYTES: usize = 24_000;
    payload.tool_use_id.as_deref().is_some_and(super::is_script_call)
        || shell_output(harness, payload).is_some_and(|output| output.len() > SAFE_BYTES)
}

/// What a call writes, whether or not it has run yet.
pub fn written(payload: &Payload, cwd: &Path) -> Vec<Written> {
    let input = &payload.tool_input;
    let texts = match payload.tool_name.as_str() {
        "Edit" | "replace" => vec![&input["new_string"]],
        "edit" => vec![&input["newString"]],
        "MultiEdit" => input["edits"].as_array().into_iter().flatten().map(|edit| &edit["new_string"]).collect(),
        "Write" | "write_file" | "write" => vec![&input["content"]],
        "apply_patch" => {
            return patched(input["command"].as_str().or(input["patchText"].as_str()).unwrap_or_default(), cwd);
        }
        _ => return Vec::new(),
    };
    let texts = texts.into_iter().filter_map(Value::as_str).map(str::to_owned).collect();
    file(input, cwd).map(|path| Written { path, texts }).into_iter().collect()
}

fn file(input: &Value, cwd: &Path) -> Option<PathBuf> {
    Some(cwd.join(input["file_path"].as_str().or(input["filePath"].as_str())?))
}

fn shell_output(harness: Harness, payload: &Payload) -> Option<String> {
    let response = &payload.tool_response;
    match (harness, payload.tool_name.as_str()) {
        (Harness::ClaudeCode, "Bash") => response["stdout"].as_str().map(str::to_owned),
        (Harness::Codex, "Bash") | (Harness::Opencode, "bash") => response.as_str().map(str::to_owned),
        (Harness::Gemini, "run_shell_command") => Some(response["llmContent"].as_str()?.replacen("Output: ", "\n", 1)),
        _ => None,
    }
}

fn lines_from<'a>(start: &Value, text: Option<&'a str>) -> Vec<(u32, &'a str)> {
    let start = start.as_u64().and_then(|start| u32::try_from(start).ok()).unwrap_or(1).max(1);
    (start..u32::MAX).zip(text.unwrap_or_default().lines()).collect()
}

fn numbered_lines<'a>(text: &'a str, separators: &[&str]) -> Vec<(u32, &'a str)> {
    text.lines().filter_map(|line| split_number(line, separators)).collect()
}

/// Splits `  42<separator>text` into the number and the text.
pub(super) fn split_number<'a>(line: &'a str, separators: &[&str]) -> Option<(u32, &'a str)> {
    let line = line.trim_start_matches(' ');
    let (number, rest) = line.split_at(line.find(|c: char| !c.is_ascii_digit())?);
    Some((number.parse().ok()?, separators.iter().find_map(|separator| rest.strip_prefix(separator))?))
}

pub(super) fn join<'a>(lines: impl Iterator<Item = &'a str>) -> String {
    lines.flat_map(|line| [line, "\n"]).collect()
}

/// The files of a `*** Begin Patch` patch, each with its runs of added lines.
fn patched(patch: &str, cwd: &Path) -> Vec<Written> {
    const HEADERS: [&str; 4] = ["*** Add File: ", "*** Update File: ", "*** Delete File: ", "*** Move to: "];
    let lines: Vec<_> = patch.lines().collect();
    let mut files = Vec::new();
    for run in lines.chunk_by(|above, below| above.starts_with('+') && below.starts_with('+')) {
        if let Some(path) = HEADERS.iter().find_map(|header| run[0].strip_prefix(header)) {
            files.push(Written { path: cwd.join(path.trim()), texts: Vec::new() });
        } else if let Some(file) = files.last_mut().filter(|_| run[0].starts_with('+')) {
            file.texts.push(join(run.iter().map(|line| &line[1..])));
        }
    }
    files
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_patch_gives_each_file_its_added_runs() {
        let patch = "*** Begin Patch\n*** Update File: a\n@@\n-x\n+y\n+z\n k\n+w\n*** Delete File: b\n*** End Patch";
        let expected = [
            Written { path: "/p/a".into(), texts: vec!["y\nz\n".into(), "w\n".into()] },
            Written { path: "/p/b".into(), texts: vec![] },
        ];
        assert_eq!(patched(patch, Path::new("/p")), expected);
    }

    #[test]
    fn a_clipped_line_splits_a_read() {
        let output = format!("<content>\n7: a\n8: {}... (line truncated)\n9: \n10: 1: b\n</content>", "x".repeat(2000));
        let payload = json!({
            "hook_event_name": "PostToolUse", "session_id": "s",
            "tool_name": "read", "tool_input": { "filePath": "f" }, "tool_response": output,
        });
        let expected = [
            Shown { path: "/p/f".into(), start: 7, text: "a\n".into() },
            Shown { path: "/p/f".into(), start: 9, text: "\n1: b\n".into() },
        ];
        assert_eq!(shown(Harness::Opencode, &serde_json::from_value(payload).unwrap(), Path::new("/p")), expected);
    }
}
