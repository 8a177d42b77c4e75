//! The real binary, in a folder of its own.

use std::{
    fs,
    io::{BufRead, BufReader, Write},
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
};

use serde_json::Value;
use tempfile::TempDir;

use super::{CHAT, Connection, Message, Upstream, asking, eventually, review};

/// A working folder. It starts with `review.json`, the schema [`review`].
pub struct Folder {
    root: TempDir,
    env: Vec<(String, String)>,
}

/// A command that has ended.
#[derive(Debug)]
pub struct Ran {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Folder {
    pub fn new() -> Self {
        let folder = Self { root: TempDir::new().unwrap(), env: Vec::new() };
        // Tests share compiled plugins, or each would spend most of its time compiling.
        let cache = Path::new(env!("CARGO_TARGET_TMPDIR")).join("compiled");
        fs::create_dir_all(&cache).unwrap();
        fs::create_dir_all(folder.path("state/shapegate")).unwrap();
        std::os::unix::fs::symlink(cache, folder.path("state/shapegate/cache")).unwrap();
        folder.file("review.json", review().to_string())
    }

    pub fn file(self, name: &str, content: impl AsRef<[u8]>) -> Self {
        self.write(name, content);
        self
    }

    pub fn env(mut self, name: &str, value: &str) -> Self {
        self.env.push((name.into(), value.into()));
        self
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
    }

    /// The default data folder is `state/shapegate`.
    pub fn path(&self, name: &str) -> PathBuf {
        self.root.path().join(name)
    }

    /// The binary, with nothing of the test's own environment but `PATH`.
    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_shapegate"));
        command
            .args(args)
            .current_dir(self.root.path())
            .env_clear()
            .env("PATH", std::env::var_os("PATH").unwrap());
        command.env("HOME", self.root.path()).env("XDG_STATE_HOME", self.path("state"));
        command
            .env("SHAPEGATE_LISTEN", "127.0.0.1:0")
            .env("SHAPEGATE_ADMIN", "127.0.0.1:0")
            .envs(self.env.clone());
        command
    }

    pub fn run(&self, args: &[&str]) -> Ran {
        self.run_with(args, "")
    }

    pub fn run_with(&self, args: &[&str], stdin: impl AsRef<[u8]>) -> Ran {
        let mut command = self.command(args);
        let mut child = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        // A command may end without reading.
        let _ = child.stdin.take().unwrap().write_all(stdin.as_ref());
        let output = child.wait_with_output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Ran {
            code: output.status.code().unwrap(),
            stdout: text(output.stdout),
            stderr: text(output.stderr),
        }
    }

    /// Serves `config` before `upstream`.
    pub fn start(self, upstream: &Upstream, config: &str) -> Proxy {
        self.file("shapegate.toml", config).serve(&["serve", "--upstream", &upstream.url])
    }

    /// Runs a command that serves, and waits until it has printed its addresses.
    pub fn serve(self, args: &[&str]) -> Proxy {
        let log =
            fs::File::options().create(true).append(true).open(self.path("state/log")).unwrap();
        let mut child = self.command(args).stdout(Stdio::piped()).stderr(log).spawn().unwrap();
        let mut lines =
            BufReader::new(child.stdout.as_mut().unwrap()).lines().map_while(Result::ok);
        let mut address = |label: &str| {
            let line = lines.find(|line| line.starts_with(label));
            let line = line.unwrap_or_else(|| {
                panic!("it did not start: {}", fs::read_to_string(self.path("state/log")).unwrap())
            });
            line.split_once("://").unwrap().1.replace("0.0.0.0", "127.0.0.1")
        };
        let (address, admin) = (address("proxy "), address("console "));
        Proxy { process: Process(child), folder: self, address, admin }
    }
}

struct Process(Child);

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

pub struct Proxy {
    process: Process,
    pub folder: Folder,
    /// Host and port.
    pub address: String,
    pub admin: String,
}

impl Proxy {
    pub fn start(upstream: &Upstream, config: &str) -> Self {
        Folder::new().start(upstream, config)
    }

    /// A chat request with its own schema.
    pub fn ask(&self, schema: &Value) -> Message {
        self.chat(&asking(schema))
    }

    pub fn chat(&self, body: &Value) -> Message {
        self.post(CHAT, body)
    }

    /// A chat request under a named contract.
    pub fn under(&self, contract: &str, body: &Value) -> Message {
        self.post(&format!("/contracts/{contract}{CHAT}"), body)
    }

    pub fn post(&self, target: &str, body: &Value) -> Message {
        self.request(
            &format!("POST {target}"),
            &[("content-type", "application/json")],
            body.to_string(),
        )
    }

    /// `start` is a method and a target.
    pub fn request(
        &self,
        start: &str,
        headers: &[(&str, &str)],
        body: impl AsRef<[u8]>,
    ) -> Message {
        let mut connection = self.connect();
        connection.send(start, headers, body);
        connection.read().unwrap_or_else(|| panic!("no reply to {start}: {}", self.log()))
    }

    /// Sends a chat request, and leaves the reply to be read.
    pub fn begin(&self, body: &Value) -> Connection {
        let mut connection = self.connect();
        connection.send(&format!("POST {CHAT}"), &[], body.to_string());
        connection
    }

    pub fn connect(&self) -> Connection {
        Connection::open(&self.address)
    }

    pub fn admin_get(&self, target: &str) -> Message {
        let mut connection = Connection::open(&self.admin);
        connection.send(&format!("GET {target}"), &[], "");
        connection.read().unwrap()
    }

    /// The sum of the series of `name` that have all of `labels`, such as `outcome="valid"`.
    pub fn metric(&self, name: &str, labels: &[&str]) -> f64 {
        let text = self.admin_get("/metrics").text();
        let series = text.lines().filter(|line| line.split(['{', ' ']).next() == Some(name));
        let wanted = series.filter(|line| labels.iter().all(|label| line.contains(label)));
        wanted.map(|line| line.rsplit(' ').next().unwrap().parse::<f64>().unwrap()).sum()
    }

    /// Does something to the files, and waits for the reload with this result: `ok` or `error`.
    #[track_caller]
    pub fn reload(&self, result: &str, change: impl FnOnce(&Folder)) {
        let count = || self.metric("shapegate_reloads_total", &[&format!("result=\"{result}\"")]);
        let before = count();
        change(&self.folder);
        eventually(&format!("a reload with the result {result}"), || count() > before);
    }

    pub fn log(&self) -> String {
        fs::read_to_string(self.folder.path("state/log")).unwrap()
    }

    pub fn pid(&self) -> u32 {
        self.process.0.id()
    }

    /// `name` is such as `TERM`.
    pub fn signal(&self, name: &str) {
        let kill = format!("kill -{name} {}", self.process.0.id());
        assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
    }

    /// Waits for it to end. Returns the exit code, which a killed process lacks, and its folder.
    pub fn wait(mut self) -> (Option<i32>, Folder) {
        (self.process.0.wait().unwrap().code(), self.folder)
    }
}
