"""Both clients, against the stand-in and against the real server where it is installed."""

import json
import shutil
import socket
import subprocess
import sys
import traceback
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import numpy as np
import pytest
import stand_in
from served_models import GUIDE, TOURIST, dialogues, people_model, roles_model
from servers import KINDS, serving
from tiny_models import GROUPS, WINDOW

from role_slu import InputError
from role_slu.serving import GrpcClient, RestClient, ServerError
from role_slu.serving.deployment import REST_PORT, curl_command

both_protocols = pytest.mark.parametrize("protocol", ["rest", "grpc"])
both_models = pytest.mark.parametrize("model", [roles_model, people_model])


@pytest.fixture(scope="module", params=KINDS)
def kind(request):
    return request.param


@pytest.fixture(scope="module")
def servers(kind):
    with ExitStack() as stack:
        yield {x: stack.enter_context(serving(kind, x().base)) for x in (roles_model, people_model)}


def assert_hears_as_predict(client, served, frame):
    call, groups = client.conversation(), served.tagger.config.labels
    replies = [
        call.hear(row["speaker"], row["text"], {group: row[group] for group in groups})
        for _, row in frame.iterrows()
    ]
    expected = served.tagger.predict(frame)
    for group in groups:
        assert [x.labels[group] for x in replies] == expected[f"predicted_{group}"].tolist()
        found = [x.confidence[group] for x in replies]
        np.testing.assert_allclose(found, expected[f"confidence_{group}"], atol=2e-4)
    assert [len(x.attention) for x in replies] == [min(n, WINDOW) for n in range(len(frame))]


@both_models
@both_protocols
def test_a_conversation_gives_what_predict_gives(servers, model, protocol):
    with servers[model].client(protocol) as client:
        assert_hears_as_predict(client, model(), dialogues(1, seed=2))


@both_protocols
def test_describe_gives_labels_json_and_its_version(servers, protocol):
    written = json.loads((roles_model().base / "1/assets.extra/labels.json").read_text("utf-8"))
    with servers[roles_model].client(protocol) as client:
        assert client.describe() == written | {"version": 1}
    assert (written["roles"], written["window"]) == ([GUIDE, TOURIST], WINDOW)


@both_protocols
def test_a_raw_call_may_have_no_history(servers, protocol):
    empty = {f"history_{name}": [[]] for name in ("utterances", "speakers", "labels")}
    request = people_model().request(**empty)
    with servers[people_model].client(protocol) as client:
        answer = client.call(request)
    assert answer["attention"].shape == (1, 0)
    expected = people_model().ask(**request)["labels"][0]
    assert answer["labels"].tolist() == [[cell.decode() for cell in expected]]
    assert len(expected) == len(GROUPS)


@both_protocols
def test_a_refusal_is_passed_on_and_the_conversation_goes_on(servers, protocol):
    with servers[roles_model].client(protocol) as client:
        call = client.conversation()
        with pytest.raises(InputError, match=r"^Unknown speaker.*Found: \[bob\]$") as caught:
            call.hear("Bob", "hello")
        assert GUIDE in str(caught.value)
        assert call.hear(GUIDE, "half an emoji \ud83d").attention == []
        assert len(call.hear(TOURIST.replace("t", "\uff54"), "").attention) == 1


@both_protocols
def test_the_servers_own_errors_are_passed_on(servers, protocol):
    client = servers[roles_model].client(protocol, "other")
    with client, pytest.raises(ServerError, match="Could not find any versions of model other"):
        client.conversation()
    with servers[roles_model].client(protocol) as client:
        with pytest.raises(ServerError, match="Servable not found"):
            client.conversation(version=7)
        with pytest.raises(ServerError, match="nonesuch"):
            client.call({"ask": [""]}, "nonesuch")


@pytest.mark.parametrize("kind_of_client", [RestClient, GrpcClient])
@pytest.mark.parametrize(
    ("listening", "timeout", "message"),
    [(False, 60, "refused|UNAVAILABLE"), (True, 0.1, "timed out|DEADLINE_EXCEEDED")],
)
def test_a_server_that_is_down_or_silent_is_an_error(kind_of_client, listening, timeout, message):
    with socket.socket() as own:
        own.bind(("127.0.0.1", 0))
        if listening:
            own.listen()
        client = kind_of_client(f"127.0.0.1:{own.getsockname()[1]}", "m", timeout)
        with client, pytest.raises(ServerError, match=message):
            client.conversation()
        with pytest.raises(InputError, match="time-out"):
            kind_of_client(client.address, "m", timeout=None)


def test_closing_the_rest_client_hangs_up_although_an_error_is_kept():
    def refuse_and_listen(own):
        with own.accept()[0] as connection:
            connection.settimeout(10)
            request = connection.recv(10_000)
            connection.sendall(b"HTTP/1.1 404 Not Found\r\nContent-Length: 0\r\n\r\n")
            return request, connection.recv(1)

    with socket.create_server(("127.0.0.1", 0)) as own, ThreadPoolExecutor(1) as pool:
        heard = pool.submit(refuse_and_listen, own)
        client = RestClient(f"http://127.0.0.1:{own.getsockname()[1]}/team/", "m")
        with client, pytest.raises(ServerError) as kept:
            client.versions()
        request, afterwards = heard.result()
    assert request.startswith(b"GET /team/v1/models/m HTTP")
    assert afterwards == b""
    assert "answered 404" in str(kept.value)


@pytest.mark.parametrize("address", ["", "localhost:port"])
def test_a_malformed_address_is_refused(address):
    with pytest.raises(InputError, match="host:port"):
        RestClient(address, "m")


@both_models
@pytest.mark.skipif(not shutil.which("curl"), reason="no curl")
def test_the_printed_curl_line_works_in_a_shell(servers, model):
    line = curl_command(model().base / "1")
    line = line.replace(f":{REST_PORT}/", f":{servers[model].rest_port}/", 1)
    done = subprocess.run(["sh", "-c", f"{line} --noproxy '*'"], capture_output=True, check=True)
    (answer,) = json.loads(done.stdout)["predictions"]
    assert len(answer["labels"]) == len(model().tagger.config.labels)
    assert answer["attention"] == [0] * WINDOW


def test_the_rest_client_works_without_tensorflow_or_pandas(servers):
    server = servers[people_model]
    script = f"""
import sys
from role_slu.serving import RestClient
RestClient("http://127.0.0.1:{server.rest_port}/", "people").conversation().hear("Ann", "hello")
print(sorted({{"tensorflow", "keras", "pandas", "grpc"}} & set(sys.modules)))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "[]\n"


def test_a_batching_server_keeps_conversations_apart(kind):
    served = people_model()
    frames = [frame for _, frame in dialogues(6, seed=3).groupby("dialogue_id")]
    served.tagger.predict(frames[0])  # traced before the threads start
    with (
        serving(kind, served.base, batching=True) as server,
        server.client("rest") as rest,
        server.client("grpc") as rpc,
        ThreadPoolExecutor(6) as pool,
    ):
        list(pool.map(assert_hears_as_predict, [rest, rpc] * 3, [served] * 6, frames))
        width = served.tagger.manifest.schema.n_labels
        rows = {"text": ["hi"], "speaker": [0], "turn": [0], "labels": [[0.0] * width]}
        with pytest.raises(ServerError, match="at least one dimension"):
            rest.call(rows | {"first_row": 0}, "tag_rows")


@pytest.mark.parametrize("protocol", ["rest", "grpc"])
def test_the_servers_advice_to_turn_padding_on_is_replaced(protocol, monkeypatch):
    served = roles_model()
    alone = stand_in.Servable.run_together

    def beside_a_longer_history(self, signature, requests, sizes, results):
        other = {name: np.repeat(x, x.ndim, -1) for name, x in requests[0].items()}
        alone(self, signature, [*requests, other], sizes, results)

    with serving("stand-in", served.base, batching=True) as server, server.client(protocol) as to:
        assert to.call(served.request())["labels"].shape == (1, 1)
        monkeypatch.setattr(stand_in.Servable, "run_together", beside_a_longer_history)
        with pytest.raises(ServerError, match="pad its history to the model's window") as caught:
            to.call(served.request())
    assert "pad_variable" not in "".join(traceback.format_exception(caught.value))


def test_conversations_stay_right_while_versions_come_and_go(kind, tmp_path):
    base = shutil.copytree(roles_model().base, tmp_path / "base")

    def publish(model, number):
        shutil.copytree(model().base / "1", base / "partial").rename(base / str(number))
        server.wait_for([number - 1, number])

    with (
        serving(kind, base) as server,
        server.client("rest") as rest,
        server.client("grpc") as rpc,
    ):
        calls, fixed = [rest.conversation(), rpc.conversation()], rest.conversation(version=1)
        publish(people_model, 2)
        assert rest.describe()["people"]
        assert [list(x.hear(GUIDE, "hello").labels) for x in calls] == [["labels"]] * 2
        stranded = [rest.conversation(), rpc.conversation()]

        publish(roles_model, 3)  # version 1 goes, and this one is like it
        assert [len(x.hear(TOURIST, "yes").attention) for x in calls] == [1, 1]
        with pytest.raises(ServerError, match="Servable not found"):
            fixed.hear(GUIDE, "hello")

        publish(roles_model, 4)  # version 2 goes, and none is like it
        for call in stranded:
            with pytest.raises(ServerError, match=r"differs in groups.*Start a new conversation"):
                call.hear("Ann", "hello")
