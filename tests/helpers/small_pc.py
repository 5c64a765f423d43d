"""A PC shop that is small enough for brute force, with every kind of group."""

import itertools

UVL = """features
  PC {Price 300}
    mandatory
      Processor
        alternative
          Swift
            alternative
              "Swift 3" {Price 60, cpu 3}
              "Swift 7" {Price 240, cpu 8}
          Ember {Price 10}
            alternative
              "Ember 5" {Price 110.5, cpu 5}
      Graphics
        alternative
          Onboard {gpu 1}
          G60 {Price 250, gpu 6}
          G90 {Price 900, gpu 11}
      Power
        alternative
          W400 {Price 30}
          W750 {Price 120}
    optional
      System {Price 5}
        alternative
          Home {Price 90}
          Pro {Price 140}
      Storage
        or
          SSD {Price 80, disk 1}
          HDD {Price 50, disk 4}
      Lights {Price 20}
constraints
  G90 => W750
  G90 => !"Swift 3"
  Pro => SSD
  Lights => !W400
"""
TOML = """name = "Small PC"
[model]
file = "pc.uvl"
labels = { Graphics = "Graphics card", W400 = "400 W", W750 = "750 W", Lights = "Case lights" }
groups = { Extras = ["System", "Lights"] }
[criteria]
Price = { prefer = "low", money = true, unit = "EUR" }
cpu = { label = "Speed" }
gpu = { label = "Gaming" }
disk = { label = "Room", unit = "TB" }
"""
PRICES = {"Swift 3": 60, "Swift 7": 240, "Ember 5": 120.5, "Onboard": 0, "G60": 250, "G90": 900, "W400": 30,
          "W750": 120, "Home": 95, "Pro": 145, "SSD": 80, "HDD": 50, "Lights": 20}  # fmt: skip
ALTERNATIVES = [("Swift 3", "Swift 7", "Ember 5"), ("Onboard", "G60", "G90"), ("W400", "W750"), ("Home", "Pro", None)]


def write(folder, toml=TOML):
    (folder / "pc.uvl").write_text(UVL)
    (folder / "pc.toml").write_text(toml)
    return folder / "pc.toml"


def builds():
    """Each as the set of its parts, worked out by hand."""
    every = itertools.product(*ALTERNATIVES, ("SSD", None), ("HDD", None), ("Lights", None))
    clashes = [{"G90", "W400"}, {"G90", "Swift 3"}, {"Lights", "W400"}]
    found = [set(parts) - {None} for parts in every]
    return [b for b in found if not any(clash <= b for clash in clashes) and ("Pro" not in b or "SSD" in b)]


def price(build):
    return 300 + sum(PRICES[part] for part in build)


def gpu(build):
    return 11 if "G90" in build else 6 if "G60" in build else 1
