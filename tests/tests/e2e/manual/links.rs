//! Each link between pages names a file, and a heading, that exist.

use std::{
    fs,
    path::{Path, PathBuf},
};

use asof_tests::repository;

/// The lines outside blocks of code.
fn prose(page: &Path) -> String {
    fs::read_to_string(page).unwrap().split("```").step_by(2).collect()
}

/// As GitHub derives it from a heading.
fn anchor(heading: &str) -> String {
    let kept = heading.chars().filter(|c| c.is_alphanumeric() || " -_".contains(*c));
    kept.collect::<String>().trim().to_lowercase().replace(' ', "-")
}

/// Relative to `docs/`.
fn pages() -> Vec<String> {
    let mut pages = Vec::new();
    for folder in ["guides", "reference"] {
        for file in fs::read_dir(repository().join("docs").join(folder)).unwrap() {
            pages.push(format!("{folder}/{}", file.unwrap().file_name().display()));
        }
    }
    pages.retain(|page| Path::new(page).extension().is_some_and(|end| end == "md"));
    pages
}

#[test]
fn every_link_leads_somewhere_and_the_index_lists_every_page() {
    let (docs, pages) = (repository().join("docs"), pages());
    let mut files: Vec<PathBuf> = pages.iter().map(|page| docs.join(page)).collect();
    files.extend(["README.md", "../README.md", "../CHANGELOG.md"].map(|name| docs.join(name)));
    let mut broken = Vec::new();
    for page in &files {
        for link in prose(page).split("](").skip(1).filter_map(|rest| rest.split(')').next()) {
            let (file, heading) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            let has_heading = || {
                prose(&target).lines().any(|line| line.starts_with('#') && anchor(line) == heading)
            };
            let leads_somewhere = target.exists() && (heading.is_empty() || has_heading());
            if !leads_somewhere && !link.contains("://") {
                broken.push(format!("{}: {link}", page.display()));
            }
        }
    }
    let index = prose(&docs.join("README.md"));
    let unlisted = pages.iter().filter(|page| !index.contains(&format!("({page})")));
    broken.extend(unlisted.map(|page| format!("docs/README.md lacks {page}")));
    assert!(broken.is_empty(), "{broken:#?}");
}
