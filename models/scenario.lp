\* Source Pyomo model name=scenario *\

max 
objective:
+0.3333333333333333 utility_0
+0.3333333333333333 utility_1
+0.3333333333333333 utility_2

s.t.

c_u_scenarios_1_:
+1 utility_0
-0.3 option_0_f_0_price
-0.7 option_0_f_1_protein
+0.400000000809091 takes_0_0
<= 0.400000000809091

c_u_scenarios_2_:
+1 utility_1
-0.5 option_0_f_0_price
-0.5 option_0_f_1_protein
+0.05303030303030298 takes_1_0
<= 0.05303030303030298

c_u_scenarios_3_:
+1 utility_1
+0.05303030303030298 takes_1_1
-0.5 option_1_f_0_price
-0.5 option_1_f_1_protein
<= 0.05303030303030298

c_u_scenarios_4_:
+1 utility_2
-0.9 option_0_f_0_price
-0.1 option_0_f_1_protein
+1.0727272727272723 takes_2_0
<= 1.0727272727272723

c_u_scenarios_5_:
+1 utility_2
+1.0727272727272723 takes_2_1
-0.9 option_1_f_0_price
-0.1 option_1_f_1_protein
<= 1.0727272727272723

c_e_one_each_0_:
+1 takes_0_0
= 1

c_e_one_each_1_:
+1 takes_1_0
+1 takes_1_1
= 1

c_e_one_each_2_:
+1 takes_2_0
+1 takes_2_1
= 1

c_e_option_0_rules_1_:
+1 option_0_x_0_main_soup
+1 option_0_x_1_main_curry
+1 option_0_x_2_main_fish
= 1.0

c_u_option_0_rules_2_:
-1.0 option_0_x_1_main_curry
-1.0 option_0_x_2_main_fish
+1 option_0_x_3_side_beans
<= 0

c_u_option_0_rules_3_:
+5.0 option_0_x_0_main_soup
+8.0 option_0_x_1_main_curry
+11.0 option_0_x_2_main_fish
+2.0 option_0_x_3_side_beans
<= 11.0

c_e_option_0_measure_0_:
+1 option_0_f_0_price
+0.8333333333333333 option_0_x_0_main_soup
+1.3333333333333333 option_0_x_1_main_curry
+1.8333333333333333 option_0_x_2_main_fish
+0.3333333333333333 option_0_x_3_side_beans
= 1.8333333333333333

c_e_option_0_measure_1_:
+1 option_0_f_1_protein
-0.36363636363636365 option_0_x_0_main_soup
-0.8181818181818182 option_0_x_1_main_curry
-1.3636363636363638 option_0_x_2_main_fish
-0.2727272727272727 option_0_x_3_side_beans
= -0.36363636363636365

c_e_option_1_rules_1_:
+1 option_1_x_0_main_soup
+1 option_1_x_1_main_curry
+1 option_1_x_2_main_fish
= 1.0

c_u_option_1_rules_2_:
-1.0 option_1_x_1_main_curry
-1.0 option_1_x_2_main_fish
+1 option_1_x_3_side_beans
<= 0

c_u_option_1_rules_3_:
+5.0 option_1_x_0_main_soup
+8.0 option_1_x_1_main_curry
+11.0 option_1_x_2_main_fish
+2.0 option_1_x_3_side_beans
<= 11.0

c_e_option_1_measure_0_:
+1 option_1_f_0_price
+0.8333333333333333 option_1_x_0_main_soup
+1.3333333333333333 option_1_x_1_main_curry
+1.8333333333333333 option_1_x_2_main_fish
+0.3333333333333333 option_1_x_3_side_beans
= 1.8333333333333333

c_e_option_1_measure_1_:
+1 option_1_f_1_protein
-0.36363636363636365 option_1_x_0_main_soup
-0.8181818181818182 option_1_x_1_main_curry
-1.3636363636363638 option_1_x_2_main_fish
-0.2727272727272727 option_1_x_3_side_beans
= -0.36363636363636365

bounds
   -inf <= utility_0 <= 0.700000000809091
   -inf <= utility_1 <= 0.5
   -inf <= utility_2 <= 0.9
   -inf <= option_0_f_0_price <= +inf
   -inf <= option_0_f_1_protein <= +inf
   0 <= takes_0_0 <= 1
   0 <= takes_1_0 <= 1
   0 <= takes_1_1 <= 1
   0 <= takes_2_0 <= 1
   0 <= takes_2_1 <= 1
   -inf <= option_1_f_0_price <= +inf
   -inf <= option_1_f_1_protein <= +inf
   0 <= option_0_x_0_main_soup <= 1
   0 <= option_0_x_1_main_curry <= 1
   0 <= option_0_x_2_main_fish <= 1
   0 <= option_0_x_3_side_beans <= 1
   0 <= option_1_x_0_main_soup <= 1
   0 <= option_1_x_1_main_curry <= 1
   0 <= option_1_x_2_main_fish <= 1
   0 <= option_1_x_3_side_beans <= 1
general
  option_0_x_0_main_soup
  option_0_x_1_main_curry
  option_0_x_2_main_fish
  option_0_x_3_side_beans
  option_1_x_0_main_soup
  option_1_x_1_main_curry
  option_1_x_2_main_fish
  option_1_x_3_side_beans
binary
  takes_0_0
  takes_1_0
  takes_1_1
  takes_2_0
  takes_2_1
end
