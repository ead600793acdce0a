import sys
from types import SimpleNamespace

import gymnasium as gym
import pytest

import a3c
from a3c.credentials import refuse_secrets, without_secrets
from tests.environments import Counter

SECRET = "hunter2hunter2hunter2"


@pytest.mark.parametrize(
    "settings",
    [
        {"env.token": SECRET},
        {"env.client_secret": SECRET},
        {"env.hfToken": SECRET},
        {"env": {"config": {"API_key": SECRET}}},
        {"env.headers": {"Authorization": f"Basic {SECRET}"}},
        {"env.headers": [["X-Api-Key", SECRET]]},
        {"env.auth": ["me", SECRET]},
        {"env.database": f"postgres://me:{SECRET}@host/db"},
        {"env.database": f"host=db user=me password={SECRET}"},
        {"env.url": f"https://host/step?access_token={SECRET}"},
        {"env.command": ["simulator", "--password", SECRET]},
        {"env.header": f"Bearer {SECRET}"},
        {"wrappers": [{"ClipReward": {"db_password": SECRET}}]},
        {"algo": "mine.py:Algorithm", "api_key": SECRET},
    ],
)
def test_a_secret_is_refused_without_being_repeated(tmp_path, settings):
    with pytest.raises(a3c.InputError, match=r"looks like a secret.*from_env") as refusal:
        a3c.train(Counter, out=tmp_path, settings=settings)
    assert SECRET not in f"{refusal.value} {without_secrets(settings)}"
    assert not any(tmp_path.iterdir())


def test_what_only_sounds_like_one_is_let_through():
    arguments = {
        "max_tokens": 5,
        "tokenizer": "gpt2",
        "pad_token": "<pad>",
        "secret": 42,
        "secret_word": "apple",
        "key": "position",
        "author": "me",
        "password_file": "/run/password",
        "token": None,
        "folder": "/home/me/sk-learn-experiments-2024/hf_transformers_models",
        "url": "https://me@host:8080/a?b=c",
    }
    refuse_secrets({"env": arguments, "wrappers": [{"mine.py:Auth": {"user": "me"}}]})


class Guarded(Counter):
    def __init__(self, token):
        super().__init__()
        if token != SECRET:
            raise PermissionError(f"{token} is wrong")


def test_a_secret_is_read_from_a_variable_and_stored_nowhere(tmp_path, monkeypatch):
    def wrapper(env, headers):
        assert headers == {"Authorization": SECRET}
        return gym.Wrapper(env)

    def train():
        named = {"from_env": "MY_TOKEN"}
        settings = {
            "env.token": named,
            "wrappers": [{"mine:wrap": {"headers": {"Authorization": named}}}],
        }
        return a3c.train(
            Guarded, workers=0, steps=200, record=True, out=tmp_path, settings=settings
        )

    monkeypatch.setitem(sys.modules, "mine", SimpleNamespace(wrap=wrapper))
    with pytest.raises(a3c.InputError, match=r"MY_TOKEN .* is not set"):
        train()
    monkeypatch.setenv("MY_TOKEN", "outdated")
    with pytest.raises(a3c.A3CError, match=r"\*\*\* is wrong"):
        train()
    monkeypatch.setenv("MY_TOKEN", SECRET)
    train()
    assert not [f for f in tmp_path.rglob("*") if f.is_file() and SECRET.encode() in f.read_bytes()]


def test_a_run_that_holds_a_secret_goes_on_and_does_not_spread_it(tmp_path, monkeypatch):
    monkeypatch.setenv("MY_TOKEN", SECRET)
    settings = {"env.token": {"from_env": "MY_TOKEN"}}
    a3c.train(Guarded, workers=0, steps=200, out=tmp_path, settings=settings)
    file = tmp_path / "settings.yaml"
    file.write_text(file.read_text().replace("\n    from_env: MY_TOKEN", f" {SECRET}"))
    assert a3c.resume(tmp_path, steps=800, settings={"record": True}, trust_code=True).steps >= 800
    holders = [f for f in tmp_path.rglob("*") if f.is_file() and SECRET.encode() in f.read_bytes()]
    assert holders == [file]


@pytest.mark.parametrize(
    "words", [["--set", f"env.token={{{SECRET}"], [f"env.token={SECRET}", "x"]]
)
def test_a_slip_on_the_command_line_does_not_repeat_a_secret(run_cli, words):
    status, _, message = run_cli("train", "cartpole", *words)
    assert (status, SECRET in message) == (2, False)
