//! `--load`.

use std::net::TcpListener;

use crate::support::{TestDir, has_tool};
use crate::{estimate, named, number, observe};

fn free_port() -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    listener.local_addr().unwrap().port().to_string()
}

fn redis(port: &str) -> Vec<&str> {
    vec![
        "redis-server",
        "--bind",
        "127.0.0.1",
        "--port",
        port,
        "--save",
        "",
    ]
}

#[test]
fn only_what_redis_does_under_load_is_counted_even_as_a_daemon() {
    if !has_tool("redis-server") {
        return;
    }
    let (folder, port) = (TestDir::new(), free_port());
    let load = format!("redis-benchmark -h 127.0.0.1 -p {port} -t set -n 3000 -q");
    let command = [
        redis(&port),
        vec!["--daemonize", "yes", "--pidfile", "redis.pid"],
    ]
    .concat();
    let program = observe(&folder, &["--load", &load], &command);
    for name in ["read", "write"] {
        let call = named(&program["calls"], name);
        assert!((3000.0..4000.0).contains(&number(&call["count"])), "{call}");
        assert_eq!(call["on"], format!("TCP port {port}"));
    }
    assert!(
        named(&program["calls"], "execve").is_null() && program["parts"]["processes"].is_null()
    );
    assert!(number(&program["low_ns"]) >= number(&program["native_ns"]));
    assert_eq!(folder.processes(), [""; 0]);
}

#[test]
fn an_idle_server_is_hardly_slower() {
    if !has_tool("redis-server") {
        return;
    }
    let port = free_port();
    let load = format!("redis-cli -h 127.0.0.1 -p {port} -r 20 -i 0.04 ping");
    let program = observe(&TestDir::new(), &["--load", &load], &redis(&port));
    let native_ns = number(&program["native_ns"]);
    assert_eq!(number(&program["low_ns"]), native_ns);
    assert!(
        number(&program["high_ns"]) < 1.2 * native_ns
            && number(&program["parts"]["work"]["high_ns"]) < 0.2 * native_ns,
        "{program}"
    );
}

#[test]
fn a_load_that_fails_and_a_server_that_never_listens_get_no_estimate() {
    let folder = TestDir::new();
    estimate(
        &folder,
        &["--load", "true", "--timeout", "300ms"],
        &["sleep", "600"],
    )
    .refuses("did not listen");
    estimate(&folder, &["--load", "true"], &["echo", "port in use"]).refuses("port in use");
    if has_tool("redis-server") {
        let port = free_port();
        estimate(
            &folder,
            &["--load", "echo no such key >&2; exit 3"],
            &redis(&port),
        )
        .refuses("no such key");
    }
    assert_eq!(folder.processes(), [""; 0]);
}

#[test]
fn a_server_that_ends_with_its_load_keeps_its_work_and_one_that_crashes_gets_no_estimate() {
    if !has_tool("redis-server") {
        return;
    }
    let (folder, port) = (TestDir::new(), free_port());
    let client = format!("redis-cli -h 127.0.0.1 -p {port}");
    let load = format!("{client} eval 'for i = 1, 1e7 do end' 0; {client} shutdown nosave");
    let program = observe(&folder, &["--load", &load], &redis(&port));
    assert!(
        number(&program["parts"]["work"]["high_ns"]) > 5e6,
        "{program}"
    );

    let load = format!("{client} debug segfault; true");
    for daemon in ["no", "yes"] {
        let options = vec![
            "--enable-debug-command",
            "yes",
            "--crash-log-enabled",
            "no",
            "--pidfile",
            "redis.pid",
            "--daemonize",
            daemon,
        ];
        estimate(
            &folder,
            &["--load", &load],
            &[redis(&port), options].concat(),
        )
        .refuses("was killed");
    }
}

#[test]
fn connections_that_send_nothing_hide_no_delay() {
    if !has_tool("redis-server") || !has_tool("python3") {
        return;
    }
    let (folder, port) = (TestDir::new(), free_port());
    let client = format!(
        "import socket, time
pool = [socket.create_connection(('127.0.0.1', {port})) for _ in range(30)]
for request in range(600):
    pool[request % 30].send(b'PING\\n'), pool[request % 30].recv(99), time.sleep(0.0005)"
    );
    std::fs::write(folder.path("client.py"), client).unwrap();
    let program = observe(&folder, &["--load", "python3 client.py"], &redis(&port));
    let added_ns = number(&program["high_ns"]) - number(&program["native_ns"]);
    assert!(
        added_ns > 0.3 * number(&program["parts"]["transitions"]["high_ns"]),
        "{program}"
    );
}
