//! Each link between pages names a file, and a heading, that exist.

use std::{fs, path::Path};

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

#[test]
fn every_link_leads_somewhere_and_the_readme_lists_every_page() {
    let readme = repository().join("README.md");
    let files = fs::read_dir(repository().join("docs")).unwrap().map(|file| file.unwrap().path());
    let pages: Vec<_> =
        files.filter(|path| path.extension().is_some_and(|end| end == "md")).collect();
    let mut broken = Vec::new();
    for page in pages.iter().chain([&readme]) {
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
    let index = prose(&readme);
    let links = pages.iter().map(|page| format!("(docs/{})", page.file_name().unwrap().display()));
    broken.extend(
        links.filter(|link| !index.contains(link)).map(|link| format!("README.md lacks {link}")),
    );
    assert!(broken.is_empty(), "{broken:#?}");
}
