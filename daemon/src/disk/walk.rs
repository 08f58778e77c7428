//! Listing the files of a project.

use std::path::Path;

use ignore::WalkBuilder;
use ignore::gitignore::Gitignore;

/// Walks what git does not ignore under `top`, hidden files included, whether or not `root` is in a checkout.
pub fn walker(root: &Path, top: &Path) -> WalkBuilder {
    // Rules from above the project must not count: a home folder's `.gitignore` often holds `*`.
    let in_repository = readledger_git::top_of(root).is_some();
    let mut walker = WalkBuilder::new(top);
    walker.hidden(false).ignore(false).require_git(in_repository).parents(in_repository).current_dir(root);
    let above = top.ancestors().skip(1).take_while(|folder| !in_repository && folder.starts_with(root));
    let above: Vec<Gitignore> = above.map(|folder| Gitignore::new(folder.join(".gitignore")).0).collect();
    walker.filter_entry(move |entry| {
        let (name, is_folder) = (entry.file_name(), entry.file_type().is_some_and(|kind| kind.is_dir()));
        let nearest = above.iter().map(|rules| rules.matched(entry.path(), is_folder)).find(|rule| !rule.is_none());
        name != ".git" && !super::folder::is_temp_name(name) && !nearest.is_some_and(|rule| rule.is_ignore())
    });
    walker
}
