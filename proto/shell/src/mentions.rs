//! The paths that the text of a patch or of an inline script names.

/// A script that has none of these words is taken to write nothing.
const WRITING: [&str; 14] = [
    "write", "append", "dump", "save", "file=", "unlink", "remove", "rename", "rmsync", "copy", "move", "chmod",
    "touch", "inplace",
];
/// What follows a path that is only read there.
const READING: [&str; 3] = [").read", ", 'r')", ", \"r\")"];
/// Each mention costs a look at the disk.
const MAX_MENTIONS: usize = 200;

/// The quoted strings that could be paths which a script writes, once for each time that it has them.
pub fn in_script(script: &str) -> Vec<&str> {
    let lower = script.to_ascii_lowercase();
    let opens_to_write = script.contains("'w") || script.contains("\"w") || script.contains(['>']);
    if lower.contains("chdir") || !(opens_to_write || WRITING.iter().any(|word| lower.contains(word))) {
        return Vec::new();
    }
    let is_in_path = |c: char| c.is_alphanumeric() || "._-/@+[] ".contains(c);
    let mention = |(at, quote): (usize, &str)| {
        let (before, rest) = (&script[..at], &script[at + 1..]);
        let (path, after) = rest.split_at(rest.find(|c| !is_in_path(c))?);
        let after = after.strip_prefix(quote)?;
        let is_read = READING.iter().any(|words| after.starts_with(words))
            || before.ends_with("readFileSync(")
            || before.ends_with("require(")
            || (before.ends_with("open(") && after.starts_with(')'));
        (!is_read && !path.is_empty() && path.trim() == path).then_some(path)
    };
    script.match_indices(['\'', '"', '`']).filter_map(mention).take(MAX_MENTIONS).collect()
}

/// The files of a unified diff, each once, without their first `strip` folders. With no number, only their names.
pub fn in_patch(patch: &str, strip: Option<usize>) -> Vec<&str> {
    fn stripped(name: &str, strip: Option<usize>) -> Option<&str> {
        let name = name.split('\t').next().filter(|name| *name != "/dev/null")?;
        strip.map_or_else(|| name.rsplit('/').next(), |count| name.splitn(count.checked_add(1)?, '/').nth(count))
    }
    let (lines, mut names) = (patch.lines().collect::<Vec<_>>(), Vec::new());
    for (line, next) in lines.iter().zip(lines.iter().skip(1)) {
        if let Some((old, new)) = line.strip_prefix("--- ").zip(next.strip_prefix("+++ ")) {
            names.extend(stripped(new, strip).or_else(|| stripped(old, strip)));
        } else if let Some(both) = line.strip_prefix("diff --git ") {
            // Moves, modes and binary files have no other heading.
            let (old, new) = both.split_at(both.find(" b/").unwrap_or(0));
            names.extend([old, new.trim_start()].into_iter().filter_map(|name| stripped(name, strip)));
        }
    }
    names.sort_unstable();
    names.dedup();
    names
}
