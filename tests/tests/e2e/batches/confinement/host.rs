//! The users and kernels under which confinement is tried.

use std::{fs, path::Path, sync::LazyLock};

use asof_tests::{Command, Value, binary};
use nix::unistd::geteuid;

use crate::batches::project::{Project, STORE, shell};

/// The developer's own `PATH` may lead into a home folder that is closed to other users.
const SYSTEM_PATH: &str = "/usr/local/bin:/usr/bin:/bin";
const AS_NOBODY: &str = "setpriv --reuid 65534 --regid 65534 --clear-groups";
/// A user who has no id in its namespace may not create another. Only this child is affected.
const WITH_NAMESPACES_REFUSED: &str = "unshare --user";

/// The ways to start asof, each with the confinement that must come of it.
static SETUPS: LazyLock<Vec<HostSetup>> = LazyLock::new(|| {
    let mut setups = Vec::new();
    for user in ["", AS_NOBODY].into_iter().take(if geteuid().is_root() { 2 } else { 1 }) {
        let setup = |wrapper, flags, confinement| HostSetup { user, wrapper, flags, confinement };
        let probe = format!("{user} unshare --user --map-root-user --pid --fork --mount-proc true");
        if Command::new("env").args(probe.split_whitespace()).output().code == Some(0) {
            setups.push(setup("", "", "namespaces"));
            setups.push(setup(WITH_NAMESPACES_REFUSED, "", "landlock"));
        } else {
            eprintln!("this kernel refuses user namespaces, so only Landlock is tried");
        }
        setups.push(setup("", "--confine landlock", "landlock"));
    }
    setups
});

#[derive(Clone, Copy, Debug)]
pub(super) struct HostSetup {
    user: &'static str,
    wrapper: &'static str,
    flags: &'static str,
    pub(super) confinement: &'static str,
}

impl HostSetup {
    /// The control: what the other setups prevent must happen in this one.
    pub(super) const UNCONFINED: Self =
        Self { user: "", wrapper: "", flags: "--confine none", confinement: "subreaper" };

    pub(super) fn confined() -> impl Iterator<Item = Self> {
        SETUPS.iter().copied()
    }

    pub(super) fn all() -> impl Iterator<Item = Self> {
        Self::confined().chain([Self::UNCONFINED])
    }

    pub(super) fn is_refused_namespaces(self) -> bool {
        self.wrapper == WITH_NAMESPACES_REFUSED
    }
}

/// A project with a home and a temp folder of its own.
pub(super) struct Host {
    pub(super) project: Project,
    setup: HostSetup,
    asof: String,
}

impl Host {
    pub(super) fn new(setup: HostSetup) -> Self {
        // Shown if the test fails.
        eprintln!("{setup:?}");
        // Outside the temp folder where possible, so that each folder needs a layer of its own.
        let project = match setup.user {
            AS_NOBODY => Project::new(1),
            _ => Project::under(Path::new(env!("CARGO_TARGET_TMPDIR")), 1),
        };
        for name in ["../home", "../tmp"] {
            fs::create_dir(project.path(name)).unwrap();
        }
        let mut asof = binary().to_owned();
        if setup.user == AS_NOBODY {
            asof = format!("{}/asof", project.root());
            if fs::hard_link(binary(), &asof).is_err() {
                // In this process, a fork could inherit the open copy, which then would not run.
                Command::new("cp").args([binary(), &asof]).succeeds();
            }
        }
        Self { project, setup, asof }
    }

    /// A program, as this host's user.
    pub(super) fn command(&self, program: &str) -> Command {
        let (root, folder) = (self.project.root(), self.project.folder());
        let (home, temp) = (format!("{root}/home"), format!("{root}/tmp"));
        let mut command = Command::new("env").args(["-u", "XDG_CACHE_HOME"]);
        if self.setup.user == AS_NOBODY {
            // Not the binary, which may be a link to the one that other tests use.
            Command::new("chown").args(["65534:65534", root]).succeeds();
            Command::new("chown").args(["-hR", "65534:65534", &folder, &home, &temp]).succeeds();
            command = command.env("PATH", SYSTEM_PATH);
        }
        let before =
            self.setup.user.split_whitespace().chain(self.setup.wrapper.split_whitespace());
        command.args(before).arg(program).in_folder(&folder).env("HOME", home).env("TMPDIR", temp)
    }

    /// `asof run`, up to the agent's command.
    pub(super) fn batch(&self, flags: &str) -> Command {
        let words = format!("run world --json --store {STORE} -j 1 {} {flags}", self.setup.flags);
        self.command(&self.asof).args(words.split_whitespace())
    }

    /// The results of a batch that must have been confined as expected, and must have passed.
    #[track_caller]
    pub(super) fn passes(&self, batch: Command) -> Vec<Value> {
        let runs = batch.succeeds().json()["runs"].as_array().unwrap().clone();
        for run in &runs {
            assert_eq!(run["isolation"]["confinement"], self.setup.confinement);
            assert_eq!(run["label"], "pass", "{run}\n{}", self.project.process(run));
        }
        runs
    }

    #[track_caller]
    pub(super) fn script(&self, flags: &str, script: &str) -> Vec<Value> {
        self.passes(self.batch(flags).args(shell(script)))
    }
}
