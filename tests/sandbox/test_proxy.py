import threading
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from vettai.sandbox.jsonrpc import Reply, dispatch, serve
from vettai.sandbox.proxy import DropConnection, RpcFault, rpc_proxy


@pytest.fixture(scope="module")
def http():
    with httpx.Client(trust_env=False) as client:
        yield client


@pytest.fixture
def heard():
    return []


@pytest.fixture
def proxy(heard):
    def echo(method, params):
        heard.append(method)
        if method == "fail":
            raise RpcFault(-32000, "no", "because")
        return params

    with serve(lambda body: dispatch(body, echo)) as url, rpc_proxy(url) as proxy:
        yield proxy


def batch(*methods):
    return [{"jsonrpc": "2.0", "id": n, "method": name, "params": [n]} for n, name in enumerate(methods)]


def test_without_an_intercept_bodies_pass_untouched(http, proxy):
    body = b'[ {"method":"a"},  {"method":"a"}, {"method":"b"}, 7 ]'
    with serve(lambda body: Reply(418, body)) as proxy.upstream:
        response = http.post(proxy.url, content=body)
    assert (response.status_code, response.content) == (418, body)
    assert proxy.calls == {"a": 2, "b": 1}


def test_a_proxy_that_is_down_forwards_nothing(http, proxy, heard):
    proxy.down = True
    assert http.post(proxy.url, json=batch("a")).status_code == 503
    proxy.down = False
    assert http.post(proxy.url, json=batch("b")[0]).json() == {"jsonrpc": "2.0", "id": 0, "result": [0]}
    assert heard == ["b"]


def test_an_intercept_decides_each_call_of_a_batch(http, proxy, heard):
    def intercept(call):
        if call.method == "refuse":
            raise RpcFault(-32005, "limit")
        return None if call.method == "lie" else call.forward()

    proxy.intercept = intercept
    assert http.post(proxy.url, json=batch("a", "lie", "refuse", "fail")).json() == [
        {"jsonrpc": "2.0", "id": 0, "result": [0]},
        {"jsonrpc": "2.0", "id": 1, "result": None},
        {"jsonrpc": "2.0", "id": 2, "error": {"code": -32005, "message": "limit"}},
        {"jsonrpc": "2.0", "id": 3, "error": {"code": -32000, "message": "no", "data": "because"}},
    ]
    assert heard == ["a", "fail"]


@pytest.mark.parametrize("forward_first", [True, False])
def test_a_dropped_connection_hides_whether_the_call_arrived(http, proxy, heard, forward_first):
    def intercept(call):
        if forward_first:
            call.forward()
        raise DropConnection

    proxy.intercept = intercept
    with pytest.raises(httpx.RemoteProtocolError):
        http.post(proxy.url, json=batch("a", "b"))
    assert heard == ["a"] * forward_first


def test_an_http_fault_answers_for_the_whole_request(http, proxy, heard):
    def intercept(call):
        if call.method == "b":
            raise RpcFault(-32005, "slow down", http_status=429)
        return call.forward()

    proxy.intercept = intercept
    response = http.post(proxy.url, json=batch("a", "b", "c"))
    assert (response.status_code, response.json()["error"]["message"]) == (429, "slow down")
    assert heard == ["a"]


@pytest.mark.parametrize("intercept", [None, lambda call: call.forward()])
def test_an_upstream_that_hangs_up_is_a_bad_gateway(http, proxy, intercept):
    def hang_up(body):
        raise DropConnection

    proxy.intercept = intercept
    with serve(hang_up) as proxy.upstream:
        assert http.post(proxy.url, json=batch("a")).status_code == 502


def test_a_blocked_call_delays_no_other(http, proxy, heard):
    blocked, release = threading.Event(), threading.Event()

    def intercept(call):
        if call.method == "slow":
            blocked.set()
            release.wait(10)
        return call.forward()

    proxy.intercept = intercept
    with ThreadPoolExecutor() as threads:
        threads.submit(http.post, proxy.url, json=batch("slow"))
        assert blocked.wait(10)
        http.post(proxy.url, json=batch("quick"))
        release.set()
    assert heard == ["quick", "slow"]


@pytest.mark.parametrize(("body", "code"), [(b"{", -32700), (b"[]", -32600), (b'{"method":1}', -32600)])
def test_what_is_no_call_gets_a_json_rpc_error(http, proxy, body, code):
    assert http.post(proxy.url, content=body).json()["error"]["code"] == code
