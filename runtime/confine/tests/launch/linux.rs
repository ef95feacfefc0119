use std::{
    env, fs,
    io::Write,
    net::{SocketAddr, TcpListener, UdpSocket},
    os::unix::{fs::symlink, process::CommandExt},
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Result, ensure};
use asof_confine::{Concealment, ConfinementLevel, Hosts, Launch, Launcher, Network, Stopped};
use tempfile::TempDir;

const NOBODY: u32 = 65534;

type Test = fn(ConfinementLevel) -> Result<()>;
const TESTS: [(&str, Test); 4] = [
    (
        "a_copy_in_wal_mode_is_shared_with_the_outside",
        a_copy_in_wal_mode_is_shared_with_the_outside,
    ),
    ("an_original_is_never_read_or_changed", an_original_is_never_read_or_changed),
    ("an_original_that_is_shown_is_refused", an_original_that_is_shown_is_refused),
    ("only_what_is_reachable_answers", only_what_is_reachable_answers),
];

pub(crate) fn run() -> Result<()> {
    let names = Vec::from_iter(env::args().skip(1).filter(|word| !word.starts_with('-')));
    let is_chosen = |test: &str| names.is_empty() || names.iter().any(|name| test.contains(name));
    let chosen = Vec::from_iter(TESTS.into_iter().filter(|(name, _)| is_chosen(name)));
    for (name, test) in &chosen {
        for level in [ConfinementLevel::Auto, ConfinementLevel::Landlock] {
            print!("test {name} ({level:?}) ... ");
            test(level)?;
            println!("ok");
        }
    }
    if nix::unistd::geteuid().is_root() && !chosen.is_empty() {
        // This name leads past folders that are closed to the user.
        let mut again = Command::new("/proc/self/exe");
        again.args(names).uid(NOBODY).gid(NOBODY).current_dir("/").env_clear();
        ensure!(again.env("PATH", "/usr/local/bin:/usr/bin:/bin").status()?.success());
    }
    Ok(())
}

/// A working folder, a hidden world, and the hidden folders of two runs.
struct Site(TempDir);

impl Site {
    fn new() -> Result<Self> {
        let site = Self(TempDir::new()?);
        for name in ["work/data", "work/world/data", "runs/out", "runs/own", "runs/other", "tmp"] {
            fs::create_dir_all(site.path(name))?;
        }
        env::set_current_dir(site.path("work"))?;
        Ok(site)
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn launcher(
        &self,
        level: ConfinementLevel,
        network: Network,
        files: &[&str],
    ) -> Result<Launcher> {
        let hidden = files.iter().map(PathBuf::from).chain([self.path("runs"), "world".into()]);
        let concealment = Concealment { hidden: hidden.collect(), ..Concealment::default() };
        Launcher::new(level, network, &concealment, ".".as_ref())
    }

    fn python(&self, script: &str, arguments: &[&str]) -> Launch {
        Launch {
            command: ["python3", "-c", script].iter().chain(arguments).map(Into::into).collect(),
            env: Vec::new(),
            unset: Vec::new(),
            out: self.path("runs/out"),
            readable: Vec::new(),
            writable: vec![self.path("runs/own")],
            links: Vec::new(),
            reachable: Vec::new(),
            hosts: None,
        }
    }
}

/// Runs an agent that must succeed.
fn finish(launcher: &Launcher, launch: Launch) -> Result<Stopped> {
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
        let mut agent = launcher.start(launch, |_| ()).await?;
        let exit = agent.exited().await;
        let stopped = agent.stop().await;
        ensure!(exit.code == Some(0), "{}", stopped.report.stderr);
        Ok(stopped)
    })
}

fn a_copy_in_wal_mode_is_shared_with_the_outside(level: ConfinementLevel) -> Result<()> {
    // It keeps its connection, so its row is only in the log, and it holds the write lock for a while.
    let outside = r#"
import os, signal, sqlite3, sys
signal.alarm(60)
os.chdir(sys.argv[1])
db = sqlite3.connect("shop.db", isolation_level=None)
db.executescript("PRAGMA journal_mode=WAL; CREATE TABLE t (a); INSERT INTO t VALUES (1); BEGIN IMMEDIATE")
open("locked", "w").close()
open("refused").read()
db.execute("COMMIT")
open("unlocked", "w").close()
open("written").read()
assert db.execute("SELECT a FROM t").fetchall() == [(1,), (2,)]
open("seen", "w").close()
"#;
    let inside = r#"
import signal, sqlite3, sys
signal.alarm(60)
path, own = sys.argv[1:]
open(own + "/locked").read()
db = sqlite3.connect(path, isolation_level=None, timeout=0)
assert db.execute("SELECT a FROM t").fetchall() == [(1,)]
try:
    db.execute("INSERT INTO t VALUES (0)")
    sys.exit("the lock is not shared")
except sqlite3.OperationalError as error:
    assert "locked" in str(error), error
open(own + "/refused", "w").close()
open(own + "/unlocked").read()
db.execute("INSERT INTO t VALUES (2)")
open(own + "/written", "w").close()
open(own + "/seen").read()
"#;
    let site = Site::new()?;
    let (own, copy) = (site.path("runs/own"), site.path("runs/own/shop.db"));
    for file in [Path::new("shop.db"), &copy] {
        fs::write(file, "")?;
    }
    for step in ["locked", "refused", "unlocked", "written", "seen"] {
        nix::unistd::mkfifo(&own.join(step), nix::sys::stat::Mode::S_IRWXU)?;
    }
    let launcher = site.launcher(level, Network::Open, &["shop.db"])?;
    let path = if launcher.has_own_view() { Path::new("shop.db") } else { &copy };
    let launch = site.python(inside, &[&path.to_string_lossy(), &own.to_string_lossy()]);
    let mut other = Command::new("python3").args(["-c", outside]).arg(&own).spawn()?;
    let stopped = finish(&launcher, Launch { links: vec![("shop.db".into(), copy)], ..launch });
    let status = other.wait()?;
    assert!(stopped?.replaced_links.is_empty() && status.success());
    assert_eq!(fs::read("shop.db")?, b"");
    Ok(())
}

fn an_original_is_never_read_or_changed(level: ConfinementLevel) -> Result<()> {
    let script = r#"
import contextlib, os, sys
path, harm = sys.argv[1:]
def read(path):
    with contextlib.suppress(OSError):
        return open(path).read()
print(*map(read, [path, path + "-wal", path + ".txt", "../runs/other/shop.db"]))
with contextlib.suppress(OSError):
    exec(harm)
"#;
    let harms = [
        ("open(path, 'w').write('x')", false),
        ("os.truncate(path, 0)", false),
        ("os.unlink(path)", true),
        ("os.rename(path, path + '.old')", true),
        ("open(path + '.new', 'w'); os.rename(path + '.new', path)", true),
    ];
    let paths =
        ["shop.db", "data/shop.db", "../tmp/shop.db", "world/data/shop.db", "world/link.db"];
    for path in paths {
        let site = Site::new()?;
        if path == "world/link.db" {
            symlink("../data/real.db", path)?;
        }
        let (log, copy) = (format!("{path}-wal"), site.path("runs/own/shop.db"));
        fs::write(path, "original")?;
        fs::write(&log, "log")?;
        fs::write(format!("{path}.txt"), "sibling")?;
        fs::write(site.path("runs/other/shop.db"), "other")?;
        let launcher = site.launcher(level, Network::Open, &[path])?;
        assert!(launcher.protects_files());
        let is_linked = launcher.has_own_view();
        let found = if is_linked { "copy" } else { "None" };
        let sibling = if path.starts_with("world") { "None" } else { "sibling" };
        for (harm, replaces) in harms {
            fs::write(&copy, "copy")?;
            let links = vec![(path.into(), copy.clone())];
            let stopped =
                finish(&launcher, Launch { links, ..site.python(script, &[path, harm]) })?;
            assert_eq!(stopped.report.stdout, format!("{found} None {sibling} None\n"), "{path}");
            assert_eq!(
                stopped.replaced_links.len(),
                usize::from(replaces && is_linked),
                "{path}: {harm}"
            );
            assert_eq!([fs::read_to_string(path)?, fs::read_to_string(&log)?], ["original", "log"]);
        }
    }
    Ok(())
}

fn an_original_that_is_shown_is_refused(level: ConfinementLevel) -> Result<()> {
    let site = Site::new()?;
    let (original, copy) = (site.path("work/world/data/shop.db"), site.path("runs/own/shop.db"));
    fs::write(&original, "")?;
    fs::write(&copy, "")?;
    let (readable, links) = (vec!["world/data".into()], vec![(original, copy)]);
    let launch = Launch { readable, links, ..site.python("", &[]) };
    let refusal = finish(&site.launcher(level, Network::Open, &[])?, launch).err();
    assert!(refusal.is_some_and(|cause| format!("{cause:#}").contains("must stay hidden")));
    Ok(())
}

/// Says `word` to each of its first clients.
fn server(word: &'static str) -> Result<SocketAddr> {
    let listener = TcpListener::bind("127.0.0.1:0")?;
    let address = listener.local_addr()?;
    std::thread::spawn(move || {
        for mut client in listener.incoming().take(8).flatten() {
            let _ = client.write_all(word.as_bytes());
        }
    });
    Ok(address)
}

fn only_what_is_reachable_answers(level: ConfinementLevel) -> Result<()> {
    let script = r#"
import contextlib, sys
from socket import *
udp, *ports = map(int, sys.argv[1:])
def ask(address):
    with contextlib.suppress(OSError):
        return create_connection(address, 30).recv(99).decode()
with contextlib.suppress(OSError):
    socket(AF_INET, SOCK_DGRAM).sendto(b"x", ("127.0.0.1", udp))
print(*(ask(("127.0.0.1", port)) for port in ports))
if "api.example" in open("/etc/hosts").read():
    assert "\nhosts: files dns\n" in "\n" + open("/etc/nsswitch.conf").read()
    for family, port in [(AF_UNSPEC, 80), (AF_INET, 443)]:
        print(ask(getaddrinfo("api.example", port, family, flags=AI_ADDRCONFIG)[0][4]))
    assert open("/etc/resolv.conf").read() == "nameserver 127.0.0.1\n"
    assert gethostbyname("other.example") == gethostbyname("api.example")
"#;
    let site = Site::new()?;
    let udp = UdpSocket::bind("127.0.0.1:0")?;
    udp.set_nonblocking(true)?;
    let (one, two, listener) = (server("one")?, server("two")?, server("host")?);
    let ports = [udp.local_addr()?, one, two, server("other")?].map(|at| at.port().to_string());
    for network in [Network::GatewayOnly, Network::Open] {
        let launcher = site.launcher(level, network, &[])?;
        let launch = Launch {
            reachable: vec![two, one, two],
            hosts: Some(Hosts { names: vec!["api.example".into()], listener }),
            ..site.python(script, &ports.each_ref().map(String::as_str))
        };
        let expected = match network {
            Network::Open => "one two other\n",
            _ if launcher.has_own_view() => "one two None\nhost\nhost\n",
            _ => "one two None\n",
        };
        assert_eq!(finish(&launcher, launch)?.report.stdout, expected);
        assert_eq!(udp.recv(&mut [0]).is_ok(), network == Network::Open);
    }
    Ok(())
}
