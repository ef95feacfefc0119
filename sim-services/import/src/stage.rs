//! Changes to a folder that happen together or not at all.

use std::{
    fs::{self, File},
    io::{self, BufWriter, Write},
    path::{Path, PathBuf},
};

/// Files and folders that become part of the world on `commit`. Dropping this without a commit
/// removes them.
#[derive(Default)]
pub(crate) struct StagedFiles {
    folders: Vec<PathBuf>,
    files: Vec<PathBuf>,
    /// From a file in `files` to its final name.
    moves: Vec<(PathBuf, PathBuf)>,
}

impl StagedFiles {
    pub(crate) fn folder(&mut self, path: &Path) -> io::Result<()> {
        let absent = path.ancestors().take_while(|p| !p.as_os_str().is_empty() && !p.exists());
        self.folders.extend(Vec::from_iter(absent.map(Path::to_owned)).into_iter().rev());
        fs::create_dir_all(path)
    }

    /// Writes the content for `path` to a hidden file beside it, which the world loader ignores.
    pub(crate) fn file(
        &mut self,
        path: &Path,
        write: impl FnOnce(&mut BufWriter<File>) -> io::Result<()>,
    ) -> io::Result<()> {
        // A link must stay a link, so it is the file behind it that is replaced.
        let path = path.canonicalize().unwrap_or_else(|_| path.to_owned());
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let staged = path.with_file_name(format!(".{name}.importing"));
        let file = File::create(&staged)?;
        self.files.push(staged.clone());
        if let Ok(old) = path.metadata() {
            if old.permissions().readonly() {
                return Err(io::ErrorKind::PermissionDenied.into());
            }
            file.set_permissions(old.permissions())?;
        }
        let mut file = BufWriter::new(file);
        write(&mut file)?;
        file.flush()?;
        file.get_ref().sync_all()?;
        self.moves.push((staged, path));
        Ok(())
    }

    /// Moves the files into place. Only the last may replace an existing file, since that cannot be
    /// undone.
    pub(crate) fn commit(mut self) -> io::Result<()> {
        for (staged, path) in std::mem::take(&mut self.moves) {
            fs::rename(staged, &path)?;
            self.files.push(path);
        }
        self.files.clear();
        self.folders.clear();
        Ok(())
    }
}

impl Drop for StagedFiles {
    fn drop(&mut self) {
        // The failure that led here is the one to report.
        self.files.iter().for_each(|file| drop(fs::remove_file(file)));
        self.folders.iter().rev().for_each(|folder| drop(fs::remove_dir(folder)));
    }
}
