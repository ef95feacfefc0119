//! A temporary folder, whose paths are strings so that they go straight into command lines.

use std::{fs, path::Path};

use tempfile::TempDir;

/// Removed on drop.
pub struct Scratch(TempDir);

impl Scratch {
    pub fn new() -> Self {
        Self(TempDir::with_prefix("asof-test-").unwrap())
    }

    pub fn root(&self) -> &str {
        self.0.path().to_str().unwrap()
    }

    pub fn path(&self, name: &str) -> String {
        format!("{}/{name}", self.root())
    }

    /// Makes the folders on the way, and gives the file's path.
    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> String {
        let path = self.path(name);
        fs::create_dir_all(Path::new(&path).parent().unwrap()).unwrap();
        fs::write(&path, contents).unwrap();
        path
    }

    pub fn read(&self, name: &str) -> String {
        let bytes = fs::read(self.path(name)).unwrap_or_else(|cause| panic!("{name}: {cause}"));
        String::from_utf8_lossy(&bytes).into_owned()
    }
}

impl Default for Scratch {
    fn default() -> Self {
        Self::new()
    }
}
