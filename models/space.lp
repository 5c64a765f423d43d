\* Source Pyomo model name=space *\

max 
utility:
+0.7348484848484849 ONE_VAR_CONSTANT
-0.2348484848484848 x_0_main_soup
-0.2575757575757575 x_1_main_curry
-0.23484848484848475 x_2_main_fish
-0.030303030303030304 x_3_side_beans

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

bounds
   1 <= ONE_VAR_CONSTANT <= 1
   0 <= x_0_main_soup <= 1
   0 <= x_1_main_curry <= 1
   0 <= x_2_main_fish <= 1
   0 <= x_3_side_beans <= 1
general
  x_0_main_soup
  x_1_main_curry
  x_2_main_fish
  x_3_side_beans
end
