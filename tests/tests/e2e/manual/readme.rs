//! The README's example, from its own lines.

use super::reader::{Reader, page, section};

#[test]
fn the_example_application_passes() {
    let readme = page("README.md");
    let (commands, _) = section(&readme, "Test your own agent").split_once("```yaml").unwrap();
    let printed = Reader::new().with_package().follow(commands).join(" ");
    assert!(printed.contains("0 0 0 100.0%"), "{printed}");
}
