//! Real files, each as a real formatter lays it out in two ways.

use std::fs;
use std::ops::{Range, RangeInclusive};
use std::path::{Path, PathBuf};
use std::process::Command;

use super::oracle::{RUST_MARK, essence, python_essence};
use crate::rig::peers::Peer;
use crate::rig::process::{filter, output};
use crate::rig::rustfmt::rustfmt;

const SOURCES: usize = 40;
/// Bytes: enough to be real code, and few enough for one read.
const SIZES: RangeInclusive<usize> = 4_000..=12_000;

pub struct Layouts {
    pub one: Vec<String>,
    pub other: Vec<String>,
}

/// Files of the daemon's own source, at two widths.
pub fn rust() -> Vec<Layouts> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../daemon");
    laid_out(&folder, "rs", |text| {
        let (narrow, wide) = (filter(&mut rustfmt(80), text)?, filter(&mut rustfmt(120), text)?);
        (!text.contains(RUST_MARK) && essence(&narrow) == essence(&wide)).then_some([narrow, wide])
    })
}

/// Files of Python's standard library, as ruff writes them by default and with single quotes on long lines. There are
/// none without ruff.
pub fn python() -> Vec<Layouts> {
    const LOOSE: [&str; 3] =
        ["line-length=130", "format.quote-style='single'", "format.skip-magic-trailing-comma=true"];
    let Some(program) = Peer::Ruff.find() else { return Vec::new() };
    let ruff = |settings: &[&str], text: &str| {
        let mut command = Command::new(&program);
        command.args(["format", "--isolated", "--no-cache", "-"]);
        filter(command.args(settings.iter().flat_map(|setting| ["--config", setting])), text)
    };
    let folder = output(Command::new("python3").args(["-c", "import sysconfig; print(sysconfig.get_path('stdlib'))"]));
    laid_out(Path::new(folder.trim()), "py", |text| {
        let loose = ruff(&LOOSE, text)?;
        let usual = ruff(&[], &loose)?;
        (python_essence(&loose) == python_essence(&usual)).then_some([loose, usual])
    })
}

fn laid_out(folder: &Path, suffix: &str, layouts: impl Fn(&str) -> Option<[String; 2]>) -> Vec<Layouts> {
    let mut paths = Vec::new();
    find_files(folder, suffix, &mut paths);
    paths.sort();
    let texts =
        paths.iter().filter_map(|path| fs::read_to_string(path).ok()).filter(|text| SIZES.contains(&text.len()));
    let differing = texts.filter_map(|text| layouts(&text)).filter(|[one, other]| one != other);
    let lines = differing.map(|both| both.map(|text| text.lines().map(str::to_owned).collect()));
    let sources: Vec<_> = lines.map(|[one, other]| Layouts { one, other }).take(SOURCES).collect();
    assert_eq!(sources.len(), SOURCES, "too few .{suffix} files that the formatter lays out in two ways");
    sources
}

fn find_files(folder: &Path, suffix: &str, found: &mut Vec<PathBuf>) {
    for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        if path.is_dir() {
            find_files(&path, suffix, found);
        } else if path.extension().is_some_and(|extension| extension == suffix) {
            found.push(path);
        }
    }
}

/// The functions of formatted Rust that only a blank line parts, each with its attributes and comments.
pub fn neighbouring_functions(lines: &[String]) -> Vec<(Range<usize>, Range<usize>)> {
    let function = |heading: usize| {
        let (line, bare) = (&lines[heading], lines[heading].trim_start());
        let is_heading = bare.starts_with("fn ") || (bare.starts_with("pub") && bare.contains(" fn "));
        if !is_heading || !line.ends_with(['{', '(']) {
            return None;
        }
        let closer = format!("{}}}", &line[..line.len() - bare.len()]);
        let belongs = |line: &&String| line.trim_start().starts_with("//") || line.trim_start().starts_with("#[");
        let above = lines[..heading].iter().rev().take_while(belongs).count();
        Some(heading - above..heading + lines[heading..].iter().position(|line| *line == closer)? + 1)
    };
    let all: Vec<Range<usize>> = (0..lines.len()).filter_map(function).collect();
    all.windows(2).filter(|two| two[0].end + 1 == two[1].start).map(|two| (two[0].clone(), two[1].clone())).collect()
}
