//! The modules of the daemon, the engine and the protocol import each other in one direction only.
//!
//! A module counts together with those inside it, and its tests do not count.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

/// Each may import only those after it.
const DAEMON_LAYERS: [&[&str]; 7] = [
    &["startup"],
    &["ops"],
    &["upkeep"],
    &["tracker"],
    &["state"],
    &["host"],
    &["server", "disk", "watch", "store", "git", "config", "backend"],
];

/// A module's or an item's path from the root of its crate.
type ItemPath = Vec<String>;
/// For each module, the siblings that it imports, all as `outer::inner`.
type Imports = BTreeMap<String, BTreeSet<String>>;

/// The code of each module under `folder`, without comments or tests.
fn sources(folder: &Path, module: &[String], found: &mut BTreeMap<ItemPath, String>) {
    for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        let name = path.file_stem().unwrap().to_str().unwrap();
        let inner = if ["mod", "lib"].contains(&name) { module.to_vec() } else { [module, &[name.into()]].concat() };
        if ["tests", "simulation", "snapshots"].contains(&name) {
            continue;
        } else if path.is_dir() {
            sources(&path, &inner, found);
        } else if path.extension().is_some_and(|extension| extension == "rs") {
            let text = fs::read_to_string(&path).unwrap();
            let code = text.lines().take_while(|line| *line != "mod tests {");
            found
                .insert(inner, code.filter(|line| !line.trim_start().starts_with("//")).collect::<Vec<_>>().join("\n"));
        }
    }
}

/// The paths that a tree such as `a::{b, c::d}` at the start of `code` stands for, and the code after it.
fn tree(code: &str) -> (Vec<ItemPath>, &str) {
    let code = code.trim_start();
    if let Some(mut rest) = code.strip_prefix('{') {
        let mut paths = Vec::new();
        loop {
            let (more, after) = tree(rest);
            paths.extend(more);
            let end = after.find([',', '}']).unwrap();
            rest = &after[end + 1..];
            if after[end..].starts_with('}') {
                return (paths, rest);
            }
        }
    }
    let (name, rest) = code.split_at(code.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(code.len()));
    let (tails, rest) = rest.strip_prefix("::").map_or((vec![Vec::new()], rest), tree);
    (tails.into_iter().map(|tail| [vec![name.to_owned()], tail].concat()).collect(), rest)
}

/// Every path in `code` that follows `start`.
fn paths_after(code: &str, start: &str) -> Vec<ItemPath> {
    let places = code.match_indices(start).filter(|(at, _)| !code[..*at].ends_with("::"));
    places.flat_map(|(at, _)| tree(&code[at + start.len()..]).0).collect()
}

fn imports(folder: &str) -> Imports {
    let mut modules = BTreeMap::new();
    sources(&Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(folder), &[], &mut modules);
    // The child of `parent` that is called `name`, or from which `parent` takes an item of that name.
    let child = |parent: &[String], name: &String| {
        let uses = paths_after(&modules[parent].replace("use self::", "use "), "use ").into_iter();
        let owners = uses.filter(|path| path.last() == Some(name)).map(|path| path[0].clone());
        let mut candidates = [name.clone()].into_iter().chain(owners).map(|name| [parent, &[name]].concat());
        candidates.find(|path| modules.contains_key(path))
    };
    let mut imports = Imports::new();
    for (module, code) in &modules {
        let from_parent = paths_after(code, "super::").into_iter().map(|path| {
            let further = path.iter().take_while(|name| *name == "super").count();
            [&module[..module.len() - 1 - further], &path[further..]].concat()
        });
        for path in from_parent.chain(paths_after(code, "crate::")) {
            let shared = module.iter().zip(&path).take_while(|(one, other)| one == other).count();
            if shared < module.len().min(path.len())
                && let Some(sibling) =
                    child(&module[..shared], &path[shared]).filter(|found| !module.starts_with(found))
            {
                imports.entry(module[..=shared].join("::")).or_default().insert(sibling.join("::"));
            }
        }
    }
    imports
}

/// The shortest way from each module back to itself, where there is one.
fn circles(imports: &Imports) -> Vec<String> {
    let way_back = |start: &String| {
        let (mut ways, mut reached) = (std::collections::VecDeque::from([vec![start.as_str()]]), BTreeSet::new());
        while let Some(way) = ways.pop_front() {
            for next in imports.get(way[way.len() - 1]).into_iter().flatten().filter(|next| reached.insert(*next)) {
                if next == start {
                    return Some(format!("{} -> {start}", way.join(" -> ")));
                }
                ways.push_back([&way[..], &[next]].concat());
            }
        }
        None
    };
    imports.keys().filter_map(way_back).collect()
}

#[test]
fn no_modules_import_each_other_in_a_circle() {
    let known = [
        ("daemon/src", "ops::read", "ops::call"),
        ("daemon/engine/src", "ledger", "history"),
        ("proto/src", "reply", "notice"),
    ];
    for (folder, one, other) in known {
        let mut imports = imports(folder);
        assert!(circles(&imports).is_empty(), "{folder}: {:#?}", circles(&imports));
        imports.entry(other.to_owned()).or_default().insert(one.to_owned());
        assert!(!circles(&imports).is_empty(), "{one} was not seen to import {other}");
    }
}

#[test]
fn each_layer_of_the_daemon_imports_only_those_below_it() {
    let level = |name: &str| {
        DAEMON_LAYERS.iter().position(|layer| layer.contains(&name)).unwrap_or_else(|| panic!("{name} has no layer"))
    };
    for (module, imported) in imports("daemon/src").iter().filter(|(module, _)| !module.contains("::")) {
        for other in imported {
            assert!(level(module) <= level(other), "{module} imports {other}");
        }
    }
}

#[test]
fn state_does_no_io_and_only_the_host_reads_the_clock() {
    let mut modules = BTreeMap::new();
    sources(&Path::new(env!("CARGO_MANIFEST_DIR")).join("../../daemon/src"), &[], &mut modules);
    for (module, code) in modules {
        let barred: &[&str] = match module.first().map(String::as_str) {
            Some("state") => &["Instant::now", "SystemTime::now", "::fs", "crate::host", "crate::store", "frame::"],
            // A diff library takes its deadline in real time.
            Some("ops") if module.ends_with(&["unified".into()]) => &[],
            Some("ops" | "upkeep" | "tracker") => &["Instant::now", "SystemTime::now", "thread::sleep"],
            _ => &[],
        };
        for word in barred {
            assert!(!code.contains(word), "{} uses {word}", module.join("::"));
        }
    }
}
