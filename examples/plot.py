"""Draws delays.png, the plot in docs/python.md, straight from a table."""

from flights import read
from matplotlib.figure import Figure

from ijby import N, f, having, keyby

flights = read("flights.csv.zip")
hourly = flights[:, {"delay": f.dep_delay.mean()}, keyby("origin", "hour"), having(N >= 200)]

figure = Figure(figsize=(6.4, 3.2), layout="constrained")
axes = figure.subplots()
for origin, part in hourly.split("origin").items():
    axes.plot("hour", "delay", ".-", data=part, label=origin)
axes.set(xlabel="Scheduled hour of departure", ylabel="Mean delay, minutes", xticks=range(6, 24, 3))
axes.set_title("New York's flights leave later as the day goes on (2013)")
axes.spines[["top", "right"]].set_visible(False)
axes.legend(frameon=False)
figure.savefig("delays.png", dpi=110)
