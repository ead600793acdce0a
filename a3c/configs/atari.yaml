# Any game, with sticky actions: a3c train atari --set env.game=seaquest
target: ALE/Pong-v5
steps: 10000000
