//! HTTP by hand, for what no client library would send.

use std::{
    io::{BufRead, BufReader, Read, Write},
    net::TcpStream,
    time::Duration,
};

use asof_tests::Server;

pub(crate) struct RawConnection(BufReader<TcpStream>);

/// A whole POST to a URL of the server, with its path as it is written.
pub(crate) fn post(server: &Server, url: &str, body: &str) -> String {
    request("POST", url.strip_prefix(&server.url).unwrap(), body)
}

pub(crate) fn request(method: &str, path: &str, body: &str) -> String {
    format!(
        "{method} {path} HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n\
         Accept: application/json, text/event-stream\r\nContent-Length: {}\r\n\r\n{body}",
        body.len()
    )
}

impl RawConnection {
    /// Connects, and sends the text.
    pub(crate) fn open(server: &Server, text: &str) -> Self {
        let stream = TcpStream::connect(server.url.strip_prefix("http://").unwrap()).unwrap();
        stream.set_read_timeout(Some(Duration::from_secs(300))).unwrap();
        let mut wire = Self(BufReader::new(stream));
        assert!(wire.send(text), "the server hung up on the request");
        wire
    }

    /// False once the server has hung up.
    pub(crate) fn send(&mut self, text: &str) -> bool {
        self.0.get_mut().write_all(text.as_bytes()).is_ok()
    }

    pub(crate) fn has_reply(&self) -> bool {
        let stream = self.0.get_ref();
        stream.set_nonblocking(true).unwrap();
        let has_reply = stream.peek(&mut [0]).is_ok();
        stream.set_nonblocking(false).unwrap();
        has_reply
    }

    /// Waits for the next reply, and gives its status and its body.
    #[track_caller]
    pub(crate) fn reply(&mut self) -> (u16, String) {
        let lines = self.0.by_ref().lines().map(Result::unwrap);
        let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
        assert!(!head.is_empty(), "the server hung up with no reply");
        let length = head.iter().find_map(|line| line.strip_prefix("content-length: "));
        let mut body = vec![0; length.map_or(0, |length| length.parse().unwrap())];
        self.0.read_exact(&mut body).unwrap();
        (head[0][9..12].parse().unwrap(), String::from_utf8(body).unwrap())
    }
}
