\* Source Pyomo model name=adversary *\

max 
objective:
+1 regret

s.t.

c_e_rules_1_:
+1 x_0_main_soup
+1 x_1_main_curry
+1 x_2_main_fish
= 1.0

c_u_rules_2_:
-1.0 x_1_main_curry
-1.0 x_2_main_fish
+1 x_3_side_beans
<= 0

c_u_rules_3_:
+5.0 x_0_main_soup
+8.0 x_1_main_curry
+11.0 x_2_main_fish
+2.0 x_3_side_beans
<= 11.0

c_e_known_1_:
+1 w_0_price
+1 w_1_protein
= 1

c_u_known_2_:
-1.0 w_0_price
<= -0.25

c_e_products_1_:
-1 x_0_main_soup
+1 z_1
+1 z_2
= 0

c_u_products_2_:
+0.25 x_0_main_soup
-1.0 z_1
<= 0

c_e_products_3_:
-1 x_1_main_curry
+1 z_3
+1 z_4
= 0

c_u_products_4_:
+0.25 x_1_main_curry
-1.0 z_3
<= 0

c_e_products_5_:
-1 x_2_main_fish
+1 z_5
+1 z_6
= 0

c_u_products_6_:
+0.25 x_2_main_fish
-1.0 z_5
<= 0

c_e_products_7_:
-1 w_0_price
+1 z_1
+1 z_3
+1 z_5
= 0

c_e_products_8_:
-1 w_1_protein
+1 z_2
+1 z_4
+1 z_6
= 0

c_e_products_9_:
-1 x_3_side_beans
+1 z_7
+1 z_8
= 0

c_u_products_10_:
+0.25 x_3_side_beans
-1.0 z_7
<= 0

c_e_products_11_:
+1 x_3_side_beans
+1 z_9
+1 z_10
= 1

c_u_products_12_:
-0.25 x_3_side_beans
-1.0 z_9
<= -0.25

c_e_products_13_:
-1 w_0_price
+1 z_7
+1 z_9
= 0

c_e_products_14_:
-1 w_1_protein
+1 z_8
+1 z_10
= 0

c_e_rival_:
-1.8333333333333333 w_0_price
+0.36363636363636365 w_1_protein
+0.8333333333333333 z_1
-0.36363636363636365 z_2
+1.3333333333333333 z_3
-0.8181818181818182 z_4
+1.8333333333333333 z_5
-1.3636363636363638 z_6
+0.3333333333333333 z_7
-0.2727272727272727 z_8
+1 utility
= 0

c_u_members_1_:
+1 regret
+1 w_0_price
-1 utility
<= 0

c_u_members_2_:
+1 regret
+1 w_1_protein
-1 utility
<= 0

bounds
   -inf <= regret <= +inf
   0 <= x_0_main_soup <= 1
   0 <= x_1_main_curry <= 1
   0 <= x_2_main_fish <= 1
   0 <= x_3_side_beans <= 1
   0.0 <= w_0_price <= 1.0
   0.0 <= w_1_protein <= 1.0
   0.0 <= z_1 <= 1.0
   0.0 <= z_2 <= 1.0
   0.0 <= z_3 <= 1.0
   0.0 <= z_4 <= 1.0
   0.0 <= z_5 <= 1.0
   0.0 <= z_6 <= 1.0
   0.0 <= z_7 <= 1.0
   0.0 <= z_8 <= 1.0
   0.0 <= z_9 <= 1.0
   0.0 <= z_10 <= 1.0
   -inf <= utility <= +inf
general
  x_0_main_soup
  x_1_main_curry
  x_2_main_fish
  x_3_side_beans
end
