\* Source Pyomo model name=weights *\

max 
reach:
+1 w_0_price

s.t.

c_e_known_1_:
+1 w_0_price
+1 w_1_protein
= 1

c_u_known_2_:
-1.0 w_0_price
<= -0.25

bounds
   0.0 <= w_0_price <= 1.0
   0.0 <= w_1_protein <= 1.0
end
