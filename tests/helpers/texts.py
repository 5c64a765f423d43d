"""Small files that several tests start from."""

XCSP = """<instance><domains><domain name="D">1..2 7</domain></domains>
<variables><variable name="x" domain="D"/><variable name="y" domain="D"/></variables>
<relations><relation name="r" semantics="%s">1 1|2 7|9 9</relation></relations>
<constraints><constraint name="c" scope="x y" reference="%s"/></constraints></instance>"""
IDE = """<featureModel><struct><or name="R"><feature name="A"/><feature name="B"/><feature name="C"/></or></struct>
<constraints><rule><%s><var>A</var><var>B</var></%s></rule></constraints></featureModel>"""
LP = (
    "Maximize\n obj: 3 x + 2 y + b\nSubject To\n c1: x + y + 2 b <= 4\n%s"
    "Bounds\n x <= 3\n y <= 3\nGeneral\n x y\nBinary\n b\n%sEnd\n"
)
CAR = """features
 Car
  mandatory
   Engine
    alternative
     Small {price 10, power 1}
     Medium {price 14, power 2}
     Large {price 30, power 3}
   Paint
    alternative
     Red
     Blue
     Black
  optional
   Towbar {price 2}
   Sticker
constraints
 Large => !Red
 Small => !Black
 Towbar => !Small
"""
CLEAN = "name,price,mass,grade\nCafé £5,1299.5,1.25,good\nMüller,899,2.1,fair\nGamma,15000,0.99,good\n"
CRITERIA = {"price": {"prefer": "low"}, "mass": {}, "grade": {"order": ["fair", "good"]}}
GERMAN = (
    "name;price;mass;grade\nCafé £5;1.299,50 €;1,25 kg;good\nMüller;899,- €;2100 g;fair\nGamma;15.000 €;0,99 kg;good\n"
)
