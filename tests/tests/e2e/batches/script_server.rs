//! A loopback listener that tells each agent what to do, since no agent can know its trial.

use std::{
    io::{BufRead, BufReader, Write},
    net::{TcpListener, TcpStream},
    sync::{
        Arc, Mutex,
        atomic::{AtomicBool, Ordering},
    },
    thread,
};

use asof_tests::eventually;

/// Answers each agent with a shell command to run, such as `pass` or `hang`. Stops when dropped.
pub(super) struct ScriptServer {
    pub(super) url: String,
    askers: Arc<Mutex<Vec<String>>>,
    stopped: Arc<AtomicBool>,
}

impl ScriptServer {
    /// Gives out the words in order, and the last one from then on.
    pub(super) fn new(words: &str) -> Self {
        let words: Vec<_> = words.split_whitespace().map(String::from).collect();
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let scripts = Self { url, askers: Arc::default(), stopped: Arc::default() };
        let (askers, stopped) = (scripts.askers.clone(), scripts.stopped.clone());
        thread::spawn(move || {
            let streams = listener.incoming().flatten();
            for mut stream in streams.take_while(|_| !stopped.load(Ordering::SeqCst)) {
                let Some(asker) = path(&stream) else { continue };
                let mut askers = askers.lock().unwrap();
                let word = &words[askers.len().min(words.len() - 1)];
                askers.push(asker);
                // The agent may have been killed meanwhile.
                let _ = write!(stream, "HTTP/1.0 200 OK\r\n\r\n{word}");
            }
        });
        scripts
    }

    pub(super) fn given(&self) -> usize {
        self.askers.lock().unwrap().len()
    }

    /// Waits until this many agents have asked, and gives their runs' URLs.
    #[track_caller]
    pub(super) fn wait_for(&self, count: usize) -> Vec<String> {
        eventually("agents to ask for their scripts", || {
            self.askers.lock().unwrap().get(..count).map(<[_]>::to_vec)
        })
    }
}

impl Drop for ScriptServer {
    fn drop(&mut self) {
        self.stopped.store(true, Ordering::SeqCst);
        // Wakes the listener.
        let _ = TcpStream::connect(self.url.trim_start_matches("http://"));
    }
}

fn path(stream: &TcpStream) -> Option<String> {
    let lines = BufReader::new(stream).lines().map_while(Result::ok);
    let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
    Some(head.first()?.split(' ').nth(1)?.strip_prefix('/')?.to_owned())
}
